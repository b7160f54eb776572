/** Such as "1 row" and "2,000 rows". */
export function plural(number: number, noun: string): string {
  // The first use of a locale takes 10 ms, and most numbers need none.
  const digits = Number.isInteger(number) && number < 1000 ? number : number.toLocaleString('en');
  return `${digits} ${noun}${number === 1 ? '' : 's'}`;
}
