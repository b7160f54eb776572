export default {
  name: 'verdict',
  conditions: {
    green: {
      reads: (file) => ({ files: [file] }),
      describe: () => 'the verdict is green',
      check: ({ read, role }, file) => ({ reasons: read(file), summary: `E1 failed for the ${role}.` }),
    },
  },
};
