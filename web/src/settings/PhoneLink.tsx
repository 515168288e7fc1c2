import { QRCodeSVG } from "qrcode.react";
import { useState } from "react";
import { copy } from "../actions";
import { Button } from "../parts";

/** The link is a key to every tab, so it stays hidden until it is asked for. */
export function PhoneLink({ link }: { link: string | null }) {
  const [isShown, setShown] = useState(false);
  return (
    <section aria-label="Your phone">
      <h2>Your phone</h2>
      <div className="card">
        {link ? (
          <>
            <p className="muted">
              Scan the code, add the page to the home screen, and turn pushes on there. Whoever has
              this link can type into every tab.
            </p>
            <div className="row wrap">
              <Button onClick={() => setShown(!isShown)}>
                {isShown ? "Hide" : "Show"} the QR code
              </Button>
              <Button onClick={() => copy(link)}>Copy the link</Button>
            </div>
            {isShown && (
              <QRCodeSVG value={link} size={232} marginSize={4} title="The phone's link" />
            )}
          </>
        ) : (
          <>
            <p className="muted">
              A phone needs an HTTPS address that leads to this dashboard, such as one from
              Tailscale or Caddy. Name it in <code>config.yaml</code>, and its QR code is offered
              here.
            </p>
            <pre className="question">{"dashboard:\n  origin: https://janus.example.com"}</pre>
          </>
        )}
      </div>
    </section>
  );
}
