// How far a tab's transfer or rescue has come, in the words that the command line uses.

import type { Progress } from "./wire/Progress";
import type { Step } from "./wire/Step";

const BYTE_UNITS = ["B", "kB", "MB", "GB", "TB"];

const count = (amount: number) => amount.toLocaleString("en");

function bytes(amount: number) {
  const power = Math.min(Math.floor(Math.log10(Math.max(amount, 1)) / 3), BYTE_UNITS.length - 1);
  return `${(amount / 1000 ** power).toFixed(power === 0 ? 0 : 1)} ${BYTE_UNITS[power]}`;
}

const STEPS: Record<Step, { doing: string; format(amount: number): string }> = {
  reading: { doing: "reading files", format: count },
  saving: { doing: "saving work", format: bytes },
  moving: { doing: "moving files", format: count },
  deleting: { doing: "deleting the workspace", format: count },
  receiving: { doing: "receiving", format: bytes },
  sending: { doing: "sending", format: bytes },
  signing_in: {
    doing: "signing in; the tab whose name ends in -move shows what ssh asks",
    format: count,
  },
  preparing: { doing: "preparing the new workspace", format: count },
  waiting: { doing: "moving once the turn or command ends", format: count },
  starting: { doing: "starting there", format: count },
};

function describe({ step, done, total }: Progress) {
  const { doing, format } = STEPS[step];
  if (total !== null) return `${doing}: ${format(done)} of ${format(total)}`;
  return done === 0 ? doing : `${doing}: ${format(done)}`;
}

/** Without a total, the bar only shows that something is going on. */
export function ProgressBar({ progress }: { progress: Progress }) {
  const { done, total } = progress;
  const text = describe(progress);
  return <progress aria-label={text} title={text} value={total ? done / total : undefined} />;
}

export function ProgressLine({ progress }: { progress: Progress }) {
  return (
    <>
      <ProgressBar progress={progress} />
      <span className="progress-text clip">{describe(progress)}</span>
    </>
  );
}
