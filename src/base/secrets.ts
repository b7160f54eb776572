const SECRET_NAME =
  /(^|_)(API_?KEY|KEY|TOKEN|SECRET|PASS|PWD|CREDENTIALS?|AUTH|PAT)(_|$)|(PASSWORD|PASSWD|TOKEN|SECRET)/i;
/** These match the pattern above and hold no secret. */
const HARMLESS = /^(PWD|SSH_AUTH_SOCK|GIT_CONFIG_KEY_\d+|TOKENIZERS_\w+)$|_(TOKENS|TTL_MS)$/;
const URL_PASSWORD = /(\b[a-z][a-z0-9+.-]{1,30}:\/\/[^\s/:@]{0,200}:)[^\s/@]{1,500}(?=@)/gi;
const SHAPES = [
  /\b(sk-[\w-]{16,}|gh[pousr]_\w{20,}|github_pat_\w{20,}|glpat-[\w-]{16,}|xox[abprs]-[\w-]{10,}|npm_[A-Za-z0-9]{30,})/g,
  /\b(AKIA|ASIA)[0-9A-Z]{16}\b|\bAIza[\w-]{35}|\beyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]+/g,
  /(?<=\b(Bearer|Authorization: Basic) )[\w.~+/=-]{16,}/gi,
  /-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----.*?(-----END [A-Z ]{0,20}PRIVATE KEY-----|$)/gs,
];
const ASSIGNED = /(\b[A-Z0-9_]{0,60}(?:API_KEY|TOKEN|SECRET|PASSWORD)=["']?)[^\s"']{8,}/g;
const SHORTEST = 8;
export const MASK = '[masked]';

export function looksSecret(name: string, value = ''): boolean {
  return (SECRET_NAME.test(name) && !HARMLESS.test(name)) || value.search(URL_PASSWORD) !== -1;
}

/** Hides the values of an environment's secret variables, and whatever has the shape of a well-known kind of secret. */
export function maskerFor(env: NodeJS.ProcessEnv): <T>(value: T) => T {
  const known = Object.entries(env)
    .flatMap(([name, value = '']) => (value.length >= SHORTEST && looksSecret(name) ? spellingsOf(value) : []))
    .sort((a, b) => b.length - a.length);
  const maskText = (text: string): string =>
    [...known, ...SHAPES]
      .reduce((rest: string, secret) => rest.replaceAll(secret, MASK), text)
      .replace(URL_PASSWORD, `$1${MASK}`)
      .replace(ASSIGNED, `$1${MASK}`);
  return (value) => mapTexts(value, maskText);
}

/** As it is, in JSON, and in a URL. */
function spellingsOf(value: string): string[] {
  return [...new Set([value, JSON.stringify(value).slice(1, -1), encodeURIComponent(Buffer.from(value).toString())])];
}

/** A copy of a JSON value, with each text in it changed. */
export function mapTexts<T>(value: T, change: (text: string) => string): T {
  if (typeof value === 'string') return change(value) as T;
  if (Array.isArray(value)) return value.map((item) => mapTexts(item, change)) as T;
  if (typeof value !== 'object' || value === null) return value;
  return Object.fromEntries(Object.entries(value).map(([key, inner]) => [key, mapTexts(inner, change)])) as T;
}
