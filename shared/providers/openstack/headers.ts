import { USER_AGENT } from '../../base/index.ts';

export const JSON_HEADERS = { accept: 'application/json', 'user-agent': USER_AGENT };
