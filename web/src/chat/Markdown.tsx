import { PureComponent } from "react";
import Rendered, { type Components } from "react-markdown";
import gfm from "remark-gfm";

// HTML stays text, and an image becomes a link, so that a reply can neither run nor fetch anything.
const COMPONENTS: Components = {
  a: ({ href, children }) => <Link href={href}>{children}</Link>,
  img: ({ src, alt }) => <Link href={src}>{alt || "image"}</Link>,
};

function Link({ href, children }: { href?: string; children: React.ReactNode }) {
  if (!/^https?:\/\//i.test(href ?? "")) return children;
  return (
    <a href={href} title={href} target="_blank" rel="noreferrer">
      {children}
    </a>
  );
}

/** Text that the renderer fails on, such as quotes nested thousands deep, is shown as it is. */
export class Markdown extends PureComponent<{ text: string }> {
  state = { hasFailed: false };

  static getDerivedStateFromError = () => ({ hasFailed: true });

  render() {
    if (this.state.hasFailed) return <pre className="question">{this.props.text}</pre>;
    return (
      <div className="markdown">
        <Rendered remarkPlugins={[gfm]} components={COMPONENTS}>
          {this.props.text}
        </Rendered>
      </div>
    );
  }
}
