import { memo } from "react";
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

export const Markdown = memo(({ text }: { text: string }) => (
  <div className="markdown">
    <Rendered remarkPlugins={[gfm]} components={COMPONENTS}>
      {text}
    </Rendered>
  </div>
));
