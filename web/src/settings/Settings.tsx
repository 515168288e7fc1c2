import { useCell } from "../cell";
import { ask } from "../hub";
import { toast, wantsAlerts } from "../notifications";
import { Button } from "../parts";
import { pushEndpoint, requirePermission } from "../push";
import { SHORTCUTS } from "../shortcuts";
import { theme } from "../view";
import { Channels } from "./Channels";
import { PhoneLink } from "./PhoneLink";
import { useSettings } from "./useSettings";

export function Settings({ mayManage }: { mayManage: boolean }) {
  return (
    <div className="page settings">
      <h1>Settings</h1>
      {mayManage && <HubSettings />}
      <ThisBrowser />
      <section className="wide-only">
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

function HubSettings() {
  const { answer, change } = useSettings();
  if (answer?.type === "failed") return <p className="card error failure">{answer.message}</p>;
  if (answer?.type !== "settings") return null;
  const { settings } = answer;
  return (
    <>
      <Channels settings={settings} change={change} />
      <PhoneLink link={settings.phone_link} />
      <section>
        <h2>Agents and teams</h2>
        <div className="card">
          <label className="row">
            <input
              type="checkbox"
              checked={settings.restore_on_start}
              onChange={({ target }) =>
                change(ask({ type: "restore_on_start", is_on: target.checked }))
              }
            />
            Restore stopped agents when Janus starts
          </label>
          <p className="muted">
            Those you stopped with “Stop all agents”, and those that were running at a reboot or a
            power cut; not those you put to sleep. After more than 24 hours down, Home asks instead.
          </p>
        </div>
      </section>
    </>
  );
}

function setAlerts(isOn: boolean) {
  if (!isOn) return wantsAlerts.set(false);
  requirePermission().then(
    () => wantsAlerts.set(true),
    (error: Error) => toast(error.message, "error"),
  );
}

function ThisBrowser() {
  const colours = useCell(theme);
  const hasAlerts = useCell(wantsAlerts);
  const getsPushes = useCell(pushEndpoint) !== null;
  return (
    <section>
      <h2>This browser</h2>
      <div className="card">
        {!getsPushes && (
          <label className="row">
            <input
              type="checkbox"
              checked={hasAlerts}
              onChange={(event) => setAlerts(event.target.checked)}
            />
            Notify me while this page is open
          </label>
        )}
        <div className="switch">
          {(["system", "light", "dark"] as const).map((name) => (
            <Button key={name} aria-pressed={name === colours} onClick={() => theme.set(name)}>
              {name} theme
            </Button>
          ))}
        </div>
      </div>
    </section>
  );
}
