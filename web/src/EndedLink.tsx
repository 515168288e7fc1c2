import { type SubmitEvent, useState } from "react";

/** A page installed on an iPhone starts without the browser's key, and has no address bar. */
export function EndedLink() {
  const [isWrong, setWrong] = useState(false);
  function open(event: SubmitEvent<HTMLFormElement>) {
    event.preventDefault();
    const link = URL.parse(String(new FormData(event.currentTarget).get("link")).trim());
    if (link?.origin !== location.origin || !link.hash) return setWrong(true);
    location.assign(link);
    if (link.pathname === location.pathname) location.reload();
  }
  return (
    <main className="page notice-page">
      <h1>This link has ended</h1>
      <p>
        It was revoked, or opened without its key. Run <code>janus url</code> for a new one.
      </p>
      <form className="row" onSubmit={open}>
        <input
          className="grow"
          name="link"
          type="password"
          aria-label="Link"
          placeholder="Paste the whole link"
          autoComplete="off"
        />
        <button type="submit" className="primary">
          Open
        </button>
      </form>
      {isWrong && (
        <p className="failure">The link must begin with {location.origin} and have a # in it.</p>
      )}
    </main>
  );
}
