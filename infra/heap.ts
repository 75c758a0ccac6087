/** A changed flag makes Node compile its own modules anew, so a short command is left alone. */
const AFTER_MS = 2000;

/**
 * On a machine with memory to spare, V8 lets the heap grow to four times what is live before it collects. Twice
 * is enough. It holds for the whole process, so only an entry point calls this.
 */
export function keepHeapSmall(): void {
  setTimeout(async () => (await import('node:v8')).setFlagsFromString('--heap-growing-percent=100'), AFTER_MS).unref();
}
