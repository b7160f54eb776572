const SECRET_NAME =
  /(^|_)(API_?KEY|KEY|TOKEN|SECRET|PASS|PWD|CREDENTIALS?|AUTH|PAT)(_|$)|(PASSWORD|PASSWD|TOKEN|SECRET|WEBHOOK)/i;
/** These match the pattern above and hold no secret. */
const HARMLESS = /^(PWD|SSH_AUTH_SOCK|GIT_CONFIG_KEY_\d+|TOKENIZERS_\w+)$|_(TOKENS|TTL_MS)$/;
const URL_PASSWORD = /(\b[a-z][a-z0-9+.-]{1,30}:\/\/[^\s/:@]{0,200}:)[^\s/@]{1,500}(?=@)/gi;
const SHAPES = [
  /\b(sk-[\w-]{16,}|gh[pousr]_\w{20,}|github_pat_\w{20,}|glpat-[\w-]{16,}|xox[abprs]-[\w-]{10,}|npm_[A-Za-z0-9]{30,})/g,
  /\b(AKIA|ASIA)[0-9A-Z]{16}\b|\bAIza[\w-]{35}|\beyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]+/g,
  /(?<=\bhooks\.slack\.com\/)[\w/]{20,}/g,
  /(?<=\b(Bearer|Authorization: Basic) )[\w.~+/=-]{16,}/gi,
  /-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----.*?(-----END [A-Z ]{0,20}PRIVATE KEY-----|$)/gs,
];
/** Stricter than the shapes above, because a match stops a commit. */
const TOKENS = [
  /\b(sk-(ant|proj)-[\w-]{40,}|gh[pousr]_[A-Za-z0-9]{36,}|github_pat_\w{60,}|glpat-[\w-]{20,}|xox[abprs]-\d[\w-]{20,}|npm_[A-Za-z0-9]{36})/,
  /\b(AKIA|ASIA)(?!\w*EXAMPLE)[0-9A-Z]{16}\b/,
  /^\s*-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----\s*$|PRIVATE KEY-----\\n[\w+/]{40}/,
];
const ASSIGNED = /(\b[A-Z0-9_]{0,60}(?:API_KEY|TOKEN|SECRET|PASSWORD)=["']?)[^\s"']{8,}/g;
const SHORTEST = 8;
/** What a secret is replaced with. */
export const MASK = '[masked]';

/** Whether a variable's name suggests a secret, or its value is a URL with a password. */
export function looksSecret(name: string, value = ''): boolean {
  return (SECRET_NAME.test(name) && !HARMLESS.test(name)) || String(value).search(URL_PASSWORD) !== -1;
}

/** The secrets in an environment, each with its variable's name: whole values, and passwords in URLs. */
export function secretsIn(env: NodeJS.ProcessEnv): [name: string, secret: string][] {
  return Object.entries(env).flatMap(([name, value = '']) => {
    const urls = value.includes('@') ? [...value.matchAll(URL_PASSWORD)] : [];
    const passwords = urls.map(([whole, start = '']) => whole.slice(start.length));
    return (looksSecret(name) ? [value] : passwords.filter((password) => !isWord(password)))
      .filter((secret) => secret.length >= SHORTEST)
      .map((secret): [string, string] => [name, secret]);
  });
}

/** A development password such as "postgres" is also an ordinary word, and finding it means nothing. */
export function isWord(secret: string): boolean {
  return /^[A-Za-z]?[a-z]{0,15}$/.test(secret);
}

/** Whether a text holds a token or key in a well-known format. */
export function hasSecretShape(text: string): boolean {
  return TOKENS.some((shape) => text.search(shape) !== -1);
}

/** A configuration file without its credentials and proxies. */
export function withoutSecretLines(text: string): string {
  const isSecret = (line: string): boolean =>
    /^[^=[]*(auth(?!or)|token|passw|secret|key|header|helper)[^=\s]*\s*[=:\s]|^\s*(https?[-_]?)?proxy\b/i.test(line);
  return text
    .split('\n')
    .filter((line) => !isSecret(line))
    .join('\n')
    .replace(/(\bhttps?:\/\/)[^\s/@]+@/gi, '$1');
}

/** Copies a JSON value, with each secret in its strings replaced. */
export type SecretMasker = <T>(value: T) => T;

/** Hides the values of these environments' secret variables, and whatever has the shape of a well-known kind of secret. */
export function maskerFor(...envs: NodeJS.ProcessEnv[]): SecretMasker {
  const known = envs
    .flatMap(secretsIn)
    .flatMap(([, secret]) => spellingsOf(secret))
    .sort((a, b) => b.length - a.length);
  const maskText = (text: string): string =>
    [...known, ...SHAPES]
      .reduce((rest: string, secret) => rest.replaceAll(secret, MASK), text)
      .replace(URL_PASSWORD, `$1${MASK}`)
      .replace(ASSIGNED, `$1${MASK}`);
  return (value) => mapTexts(value, maskText);
}

/** The forms in which a value may appear: as it is, in JSON, and in a URL. */
export function spellingsOf(value: string): string[] {
  return [...new Set([value, JSON.stringify(value).slice(1, -1), encodeURIComponent(Buffer.from(value).toString())])];
}

/** A copy of a JSON value, with each text in it changed. */
export function mapTexts<T>(value: T, change: (text: string) => string): T {
  if (typeof value === 'string') return change(value) as T;
  if (Array.isArray(value)) return value.map((item) => mapTexts(item, change)) as T;
  if (typeof value !== 'object' || value === null) return value;
  return Object.fromEntries(Object.entries(value).map(([key, inner]) => [key, mapTexts(inner, change)])) as T;
}
