// Draws the end of a terminal's screen on a canvas, a run of like cells at a time.

import type { IBufferCell, IBufferLine, Terminal } from "@xterm/xterm";
import { FONT_FAMILY, paletteColour, THEME } from "../terminal/looks";

/** Smaller text cannot be read, so a wider screen loses its right edge instead. */
const MIN_FONT_SIZE = 9;
const MAX_FONT_SIZE = 12;
const CELL_WIDTH_PER_FONT_SIZE = 0.6;
const LINE_HEIGHT = 1.4;
const FADING_COLUMNS = 4;
const DIM_OPACITY = 0.6;
/** These are Unicode's box-drawing characters and blocks. */
const ONLY_FRAME = /^[\s\u2500-\u259f]*$/;

interface Run {
  column: number;
  columns: number;
  text: string;
  colour: string;
  background: string;
  isDim: boolean;
}

export function paint(
  canvas: HTMLCanvasElement,
  size: { width: number; height: number },
  terminal: Terminal,
) {
  const context = canvas.getContext("2d", { alpha: false });
  if (!context || size.width === 0) return;
  const width = Math.round(size.width * devicePixelRatio);
  const height = Math.round(size.height * devicePixelRatio);
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });

  const fitting = size.width / terminal.cols / CELL_WIDTH_PER_FONT_SIZE;
  const fontSize = Math.min(MAX_FONT_SIZE, Math.max(MIN_FONT_SIZE, fitting)) * devicePixelRatio;
  context.font = `${Math.floor(fontSize)}px ${FONT_FAMILY}`;
  context.textBaseline = "middle";
  const cellWidth = context.measureText("m").width;
  const cellHeight = Math.round(fontSize * LINE_HEIGHT);
  const columns = Math.min(terminal.cols, Math.ceil(width / cellWidth));
  const lines = lastLines(terminal, Math.floor(height / cellHeight));

  context.fillStyle = THEME.background;
  context.fillRect(0, 0, width, height);
  const cell = terminal.buffer.active.getNullCell();
  for (const [row, { line }] of lines.entries()) {
    for (const run of runsOf(line, columns, cell)) {
      const [left, top] = [run.column * cellWidth, row * cellHeight];
      if (run.background !== THEME.background) {
        context.fillStyle = run.background;
        context.fillRect(left, top, run.columns * cellWidth, cellHeight);
      }
      context.fillStyle = run.colour;
      context.globalAlpha = run.isDim ? DIM_OPACITY : 1;
      context.fillText(run.text.trimEnd(), left, top + cellHeight / 2);
      context.globalAlpha = 1;
    }
  }
  if (columns < terminal.cols) fadeRightEdge(context, FADING_COLUMNS * cellWidth);
  // What a canvas contains is never laid out, and is what a screen reader gets.
  canvas.textContent = lines.map(({ text }) => text).join("\n");
}

function fadeRightEdge(context: CanvasRenderingContext2D, over: number) {
  const { width, height } = context.canvas;
  const fade = context.createLinearGradient(width - over, 0, width, 0);
  fade.addColorStop(0, `${THEME.background}00`);
  fade.addColorStop(1, THEME.background);
  context.fillStyle = fade;
  context.fillRect(width - over, 0, over, height);
}

/** A tile has few rows, so it leaves out those that are blank or only draw a frame. */
function lastLines({ buffer: { active }, rows }: Terminal, count: number) {
  const lines: { line: IBufferLine; text: string }[] = [];
  for (let row = rows - 1; row >= 0 && lines.length < count; row--) {
    const line = active.getLine(active.baseY + row);
    const text = line?.translateToString(true).trimEnd() ?? "";
    if (line && !ONLY_FRAME.test(text)) lines.unshift({ line, text });
  }
  return lines;
}

const rgb = (value: number) => `#${value.toString(16).padStart(6, "0")}`;

function coloursOf(cell: IBufferCell): [colour: string, background: string] {
  let [colour, background] = [THEME.foreground, THEME.background];
  if (!cell.isFgDefault()) colour = (cell.isFgRGB() ? rgb : paletteColour)(cell.getFgColor());
  if (!cell.isBgDefault()) background = (cell.isBgRGB() ? rgb : paletteColour)(cell.getBgColor());
  if (cell.isInvisible()) return [background, background];
  return cell.isInverse() ? [background, colour] : [colour, background];
}

function runsOf(line: IBufferLine, columns: number, cell: IBufferCell) {
  const runs: Run[] = [];
  let open: Run | undefined;
  for (let column = 0; column < columns && line.getCell(column, cell); column++) {
    if (cell.getWidth() === 0) continue;
    const text = cell.getChars() || " ";
    const [colour, background] = coloursOf(cell);
    const isDim = Boolean(cell.isDim());
    if (open?.colour !== colour || open.background !== background || open.isDim !== isDim) {
      open = { column, columns: 0, text: "", colour, background, isDim };
      runs.push(open);
    }
    open.text += text;
    open.columns += cell.getWidth();
    // A wide character comes from another font, whose width would shift all that follows it.
    if (cell.getWidth() > 1) open = undefined;
  }
  return runs;
}
