import { createRoot } from "react-dom/client";
import { App } from "./App";
import { connect } from "./hub";
import "./styles/base.css";
import "./styles/layout.css";
import "./styles/dialogs.css";
import "./styles/pages.css";
import "./styles/tab.css";
import "./styles/chat.css";
import "./styles/wall.css";
import "./styles/files.css";
import "./styles/phone.css";

// Safari covers the page with the on-screen keyboard instead of shrinking it.
visualViewport?.addEventListener("resize", () => {
  if (visualViewport?.scale !== 1) return;
  document.documentElement.style.setProperty("--height", `${visualViewport.height}px`);
  scrollTo(0, 0);
});

connect();
createRoot(document.getElementById("root") ?? document.body).render(<App />);
