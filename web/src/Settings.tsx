import { present } from "./actions";
import { useCell } from "./cell";
import { ask } from "./hub";
import { toast, wantsAlerts } from "./notifications";
import { SHORTCUTS } from "./shortcuts";
import { theme } from "./view";
import type { Overview } from "./wire/Overview";

async function setAlerts(isOn: boolean) {
  const isAllowed =
    isOn && "Notification" in window && (await Notification.requestPermission()) === "granted";
  if (isOn && !isAllowed)
    toast(
      "The browser blocks notifications from this page. Allow them in its site settings.",
      "error",
    );
  wantsAlerts.set(isAllowed);
}

export function Settings({ overview }: { overview: Overview }) {
  const [colours, hasAlerts] = [useCell(theme), useCell(wantsAlerts)];
  const setRestore = async (isOn: boolean) =>
    present("Settings", await ask({ type: "restore_on_start", is_on: isOn }));
  return (
    <div className="page">
      <h1>Settings</h1>
      {overview.may_manage && (
        <section>
          <h2>Agents and teams</h2>
          <div className="card">
            <label className="row">
              <input
                type="checkbox"
                checked={overview.restore_on_start}
                onChange={(event) => setRestore(event.target.checked)}
              />
              Restore stopped agents when Janus starts
            </label>
            <p className="muted">
              Those you stopped with “Stop all agents”, and those that were running at a reboot or a
              power cut; not those you put to sleep. After more than 24 hours down, Home asks
              instead.
            </p>
          </div>
        </section>
      )}
      <section>
        <h2>This browser</h2>
        <div className="card">
          <label className="row">
            <input
              type="checkbox"
              checked={hasAlerts}
              onChange={(event) => setAlerts(event.target.checked)}
            />
            Notify me when an agent waits or finishes
          </label>
          <div className="switch">
            {(["system", "light", "dark"] as const).map((name) => (
              <button
                type="button"
                key={name}
                aria-pressed={name === colours}
                onClick={() => theme.set(name)}
              >
                {name} theme
              </button>
            ))}
          </div>
        </div>
      </section>
      <section>
        <h2>Keys</h2>
        <div className="card">
          {SHORTCUTS.map(([code, name, does]) => (
            <p key={code} className="row">
              <span className="grow">{does}</span>
              <kbd>Alt+Shift+{name}</kbd>
            </p>
          ))}
        </div>
      </section>
    </div>
  );
}
