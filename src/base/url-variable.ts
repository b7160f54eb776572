/** The variable in which the tester gives a component's URL, and from which a case reads it. */
export const urlVariableOf = (component: string): string => `${component.toUpperCase().replace(/[^A-Z0-9]/g, '_')}_URL`;
