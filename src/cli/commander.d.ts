// These typings infer each command's arguments and options from its declaration. They add no code.
declare module 'commander' {
  export * from '@commander-js/extra-typings';
}
