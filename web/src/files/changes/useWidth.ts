import { type RefObject, useLayoutEffect, useState } from "react";

/** Goes by the element's own width, since it may be one pane of several. */
export function useIsAtLeast(pixels: number, element: RefObject<HTMLElement | null>) {
  const [isAtLeast, setAtLeast] = useState(false);
  useLayoutEffect(() => {
    const measure = () => setAtLeast((element.current?.offsetWidth ?? 0) >= pixels);
    const observer = new ResizeObserver(measure);
    if (element.current) observer.observe(element.current);
    measure();
    return () => observer.disconnect();
  }, [pixels, element]);
  return isAtLeast;
}
