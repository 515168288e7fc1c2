// The ways in which the hub calls a person while the page is closed.

import { Smartphone } from "lucide-react";
import { type SubmitEvent, useState } from "react";
import { useCell } from "../cell";
import { Field, wordsOf } from "../dialogs/Field";
import { ask, askWords } from "../hub";
import { toast } from "../notifications";
import { Button, useOnce } from "../parts";
import { canPush, pushEndpoint, subscribe, unsubscribe } from "../push";
import type { Answer } from "../wire/Answer";
import type { PageSettings } from "../wire/PageSettings";
import { joinWords, splitWords } from "./commandLine";
import type { Change } from "./useSettings";

interface Props {
  settings: PageSettings;
  change: Change;
}

export function Channels({ settings, change }: Props) {
  const { ntfy, command, with_text: withText, devices } = settings;
  const [result, setResult] = useState<Answer>();
  const isSetUp = devices.length > 0 || ntfy !== null || command.length > 0;
  return (
    <section aria-label="Notifications">
      <h2>Notifications</h2>
      <div className="card">
        <p className="muted">
          Janus calls you when an agent waits, finishes or fails, even with this page closed. It
          stays quiet about a tab that you are at.
        </p>
        <Devices settings={settings} change={change} />
        <hr />
        <OtherChannels key={JSON.stringify([ntfy, command])} settings={settings} change={change} />
        <hr />
        <label className="row">
          <input
            type="checkbox"
            checked={withText}
            onChange={({ target }) =>
              change(ask({ type: "set_notify", ntfy, command, with_text: target.checked }))
            }
          />
          Include the request or the reply, which others may then read on a lock screen or at ntfy
        </label>
        <Button
          disabled={!isSetUp}
          onClick={() => askWords(["notifications", "test"]).then(setResult)}
        >
          Send a test
        </Button>
        {result?.type === "text" && <pre className="question">{result.text.trim()}</pre>}
        {result?.type === "failed" && <pre className="question failure">{result.message}</pre>}
      </div>
    </section>
  );
}

function Devices({ settings: { devices, push_key: key }, change }: Props) {
  const own = useCell(pushEndpoint);
  return (
    <>
      {devices.map(({ endpoint, name }) => (
        <div className="row" key={endpoint}>
          <Smartphone size={16} />
          <p className="grow">
            {name} {endpoint === own && <span className="chip">this device</span>}
          </p>
          <Button aria-label={`Remove ${name}`} onClick={() => change(unsubscribe(endpoint))}>
            Remove
          </Button>
        </div>
      ))}
      {canPush && !own && (
        <Button className="primary" onClick={() => change(subscribe(key))}>
          Push to this device
        </Button>
      )}
      {!canPush && (
        <p>
          This browser cannot get pushes here. On an iPhone, choose Share, then Add to Home Screen,
          and open Janus from there.
        </p>
      )}
    </>
  );
}

function OtherChannels({ settings, change }: Props) {
  const [isBusy, once] = useOnce();
  // A field of one line would drop the line breaks, and so change what the command does.
  const isScript = settings.command.some((word) => /[\r\n]/.test(word));
  function save(event: SubmitEvent<HTMLFormElement>) {
    event.preventDefault();
    const { field } = wordsOf(new FormData(event.currentTarget));
    const command = isScript ? settings.command : splitWords(field("command"));
    if (!command) return toast("The command has a quote that is never closed.", "error");
    const wanted = { ntfy: field("ntfy") || null, command, with_text: settings.with_text };
    once(async () => {
      if (await change(ask({ type: "set_notify", ...wanted }))) toast("Saved.", "plain");
    });
  }
  return (
    <form aria-busy={isBusy} onSubmit={save}>
      <Field
        title="ntfy topic"
        name="ntfy"
        hint="https://ntfy.sh/a-name-nobody-guesses"
        initial={settings.ntfy ?? ""}
        isWhole
      />
      {isScript ? (
        <p className="whole muted">
          The command to run has several lines. Change it in <code>config.yaml</code>.
        </p>
      ) : (
        <Field
          title="Command to run"
          name="command"
          hint="/home/me/bin/call-me"
          initial={joinWords(settings.command)}
          isWhole
        />
      )}
      <div className="whole">
        <button type="submit">Save</button>
      </div>
    </form>
  );
}
