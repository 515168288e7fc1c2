// How a terminal looks, whether it is a full one or a tile.

export const FONT_FAMILY = 'ui-monospace, Menlo, "Cascadia Mono", "DejaVu Sans Mono", monospace';

/** The sixteen named colours, the eight plain ones first. */
const NAMED = {
  black: "#2e3340",
  red: "#f07178",
  green: "#6fcf8f",
  yellow: "#e5c07b",
  blue: "#6ea8fe",
  magenta: "#c792ea",
  cyan: "#5cc8d7",
  white: "#d3d7e0",
  brightBlack: "#737b8f",
  brightRed: "#ff9298",
  brightGreen: "#94e6ad",
  brightYellow: "#f7d894",
  brightBlue: "#9cc3ff",
  brightMagenta: "#ddb4f8",
  brightCyan: "#8be0ec",
  brightWhite: "#f4f6fa",
};
const NAMED_BY_NUMBER = Object.values(NAMED);

/** It is dark in both of the page's themes, since that is what the host tells programs that ask. */
export const THEME = {
  background: "#0d0f14",
  foreground: "#dfe3ec",
  selectionBackground: "#44508f",
  ...NAMED,
};

/** After the named colours come a cube of 6 by 6 by 6, and 24 greys. */
export function paletteColour(number: number) {
  const named = NAMED_BY_NUMBER[number];
  if (named) return named;
  if (number >= 232) return `rgb(${Array(3).fill(8 + (number - 232) * 10)})`;
  const steps = [36, 6, 1].map((size) => Math.floor((number - 16) / size) % 6);
  return `rgb(${steps.map((step) => (step === 0 ? 0 : 55 + step * 40))})`;
}
