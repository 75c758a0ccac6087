import { ProviderError } from '../../shared/base/index.ts';

/** The driver names only SQLite's primary result codes. These extended ones call for their own handling. */
const EXTENDED_CODES: Record<number, string> = {
  4618: 'SQLITE_IOERR_SHMOPEN',
  4874: 'SQLITE_IOERR_SHMSIZE',
  5130: 'SQLITE_IOERR_SHMLOCK',
  5386: 'SQLITE_IOERR_SHMMAP',
};
const BUSY = /^SQLITE_(BUSY|PROTOCOL)/;

interface CodedError {
  code?: unknown;
  sqliteCodeName?: string;
  sqliteExtendedCode?: number;
}

/** The name that SQLite or the operating system has for an error. */
export function codeOf(error: unknown): string {
  const { sqliteExtendedCode = 0, sqliteCodeName, code: systemCode } = (error ?? {}) as CodedError;
  const code = EXTENDED_CODES[sqliteExtendedCode] ?? sqliteCodeName ?? systemCode;
  return typeof code === 'string' ? code : '';
}

/** Another process holds a lock that it will soon give up. */
export function isBusy(error: unknown): boolean {
  return BUSY.test(codeOf(error));
}

export function damaged(folder: string, detail: string, cause?: unknown): ProviderError {
  return new ProviderError(
    'store',
    `The state in ${folder} is damaged (${detail}). Pawl has stopped, and deletes nothing because of it. Move ` +
      'the folder aside, and restore a backup with `pawl restore` or adopt the resources with `pawl sweep --adopt`',
    { cause },
  );
}

function adviceFor(code: string, folder: string): string | undefined {
  if (/^(SQLITE_FULL|SQLITE_IOERR_SHMSIZE|ENOSPC|EDQUOT)/.test(code))
    return `The disk that holds ${folder} is full. Free some space, then run the command again to carry on`;
  if (/^(SQLITE_(READONLY|CANTOPEN|PERM)|EACCES|EPERM|EROFS)/.test(code))
    return `Pawl cannot write to ${folder}. Give this user access to it, or set PAWL_STATE to another folder`;
  if (/^(ENOTDIR|EEXIST|EISDIR|ELOOP|ENAMETOOLONG|ENOENT)/.test(code))
    return `${folder} cannot be used as a folder. Set PAWL_STATE to one that can`;
  if (BUSY.test(code))
    return `Another process keeps the state in ${folder} locked. Resume or end it, then run the command again`;
  if (/^(SQLITE_(IOERR|NOLFS)|EIO|EMFILE|ENFILE)/.test(code))
    return `The state in ${folder} cannot be read or written. Check that its disk is local, sound and has space, then run the command again to carry on`;
  return undefined;
}

/** What the operator should hear about an error of SQLite or the file system. Undefined if it is neither's fault. */
export function storeFailure(folder: string, error: unknown): ProviderError | undefined {
  if (error instanceof ProviderError) return error.problem.code === 'store' ? error : undefined;
  const code = codeOf(error);
  // Pawl's own statements fail with SQLITE_ERROR only when a table or column is missing.
  if (/^SQLITE_(CORRUPT|NOTADB|ERROR)/.test(code)) return damaged(folder, (error as Error).message, error);
  const advice = adviceFor(code, folder);
  return advice ? new ProviderError('store', `${advice} (${code})`, { cause: error }) : undefined;
}
