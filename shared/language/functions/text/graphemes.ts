import type { Budget } from '../../budget.ts';

/** Each segment holds a copy of the text that it is in, so a long text is read in pieces. */
const PIECE = 256;
/** Node joins the consonants of an Indic conjunct, and OpenTofu's older Unicode does not. */
const IN_CONJUNCT = /(?<=[\p{M}\u200d])(?=[\u0900-\u0d7f])(?=\p{Lo})/u;

let segmenter: Intl.Segmenter | undefined;

/** What a reader takes for one character each, and the language counts as one. */
export function graphemesOf(text: string, budget: Budget): string[] {
  budget.step(text.length >> 3);
  if (!/[\u0300-\uffff]/.test(text)) return text.match(/\r\n|./gs) ?? [];
  budget.step(text.length);
  segmenter ??= new Intl.Segmenter('en');
  const graphemes: string[] = [];
  for (let at = 0, size = PIECE; at < text.length; ) {
    const start = at;
    const end = start + size + ((text.codePointAt(start + size - 1) ?? 0) > 0xffff ? 1 : 0);
    for (const { segment } of segmenter.segment(text.slice(start, end))) {
      // The last one may go on in the next piece.
      if (at + segment.length === end && end < text.length) break;
      for (const part of segment.length > 2 ? segment.split(IN_CONJUNCT) : [segment]) graphemes.push(part);
      at += segment.length;
      if (size > PIECE) break;
    }
    size = at > start ? PIECE : size * 2;
  }
  return graphemes;
}
