export function total(cents, quantity) {
  const discount = quantity > 10 ? 0.1 : 0;
  return Math.round(cents * quantity * (1 - discount));
}
