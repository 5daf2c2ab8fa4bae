/** A longer line goes on in the next row, since browsers lay out very long ones slowly. */
const ROW_LENGTH = 2000;
/** Small pieces are joined up to this length, so that a followed log has few of them. */
const PIECE_LENGTH = 65_536;
export const MOST_MATCHES = 10_000;

interface Piece {
  text: string;
  firstRow: number;
  /** Where each row starts in `text`. */
  starts: Uint32Array;
}

function rowStarts(text: string): Uint32Array {
  const starts = [];
  for (let at = 0, lineEnd = 0; at < text.length; at = Math.min(lineEnd, at + ROW_LENGTH)) {
    starts.push(at);
    if (at === lineEnd) lineEnd = text.indexOf('\n', at) + 1 || text.length;
  }
  return Uint32Array.from(starts);
}

export const patternOf = (needle: string) =>
  new RegExp(`(${needle.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&')})`, 'gi');

/** A log as numbered rows. It keeps offsets and not a string for each row, so millions fit. */
export class LogText {
  private readonly pieces: Piece[] = [];
  rowCount = 0;

  append(text: string): void {
    if (!text) return;
    // The last row may be unfinished, so it moves into the new piece.
    const last = this.pieces.pop();
    const keptRows = last && last.text.length > PIECE_LENGTH ? last.starts.length - 1 : 0;
    const cut = last?.starts[keptRows] ?? 0;
    if (last && keptRows > 0) {
      this.pieces.push({
        ...last,
        text: last.text.slice(0, cut),
        starts: last.starts.subarray(0, keptRows),
      });
    }
    const joined = (last?.text.slice(cut) ?? '') + text;
    const piece = {
      text: joined,
      firstRow: (last?.firstRow ?? 0) + keptRows,
      starts: rowStarts(joined),
    };
    this.pieces.push(piece);
    this.rowCount = piece.firstRow + piece.starts.length;
  }

  /** Without its line ending and a terminal's colour codes. */
  row(number: number): string {
    const piece = this.pieces.findLast(({ firstRow }) => firstRow <= number);
    if (!piece) return '';
    const index = number - piece.firstRow;
    return piece.text
      .slice(piece.starts[index], piece.starts[index + 1])
      .replace(/\p{Cc}\[[\d;]*[mK]|[\r\n]/gu, '');
  }

  /** The rows in which the text starts, in any letter case. */
  search(needle: string): number[] {
    const rows: number[] = [];
    const pattern = patternOf(needle);
    for (const { text, firstRow, starts } of this.pieces) {
      let index = 0;
      for (let match; rows.length < MOST_MATCHES && (match = pattern.exec(text)); ) {
        while ((starts[index + 1] ?? Infinity) <= match.index) index++;
        rows.push(firstRow + index);
        pattern.lastIndex = starts[index + 1] ?? text.length;
      }
    }
    return rows;
  }
}
