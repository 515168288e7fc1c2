import { useCallback, useEffect, useState } from "react";
import { useCell } from "../cell";
import { ask, connection } from "../hub";
import { toast } from "../notifications";
import { pushEndpoint } from "../push";
import { isVisible } from "../view";
import type { Answer } from "../wire/Answer";

/** The settings' file may be edited while the page shows them. */
const REFRESH_MS = 2000;

/** Awaits a change, reports its failure, and returns whether it was made. */
export type Change = (asked: Promise<Answer>) => Promise<boolean>;

export function useSettings() {
  const [answer, setAnswer] = useState<Answer>();
  const refresh = useCallback(async () => {
    const endpoint = pushEndpoint.value;
    const got = await ask({ type: "settings" });
    setAnswer(got);
    // Another browser may have removed this one, or its push service may have dropped it.
    const isDropped =
      got.type === "settings" && got.settings.devices.every((each) => each.endpoint !== endpoint);
    if (endpoint && isDropped) pushEndpoint.set(null);
  }, []);
  const isUp = useCell(connection) === "up";
  const isLive = useCell(isVisible) && isUp;
  useEffect(() => {
    if (!isLive) return;
    void refresh();
    const timer = setInterval(refresh, REFRESH_MS);
    return () => clearInterval(timer);
  }, [isLive, refresh]);

  const change: Change = async (asked) => {
    const got = await asked.catch(({ message }: Error): Answer => ({ type: "failed", message }));
    if (got.type === "failed") toast(got.message, "error");
    await refresh();
    return got.type !== "failed";
  };
  return { answer, change };
}
