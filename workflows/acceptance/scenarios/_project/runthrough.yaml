tester:
  components:
    shop: { tests: tests/acceptance/, start: [node, src/main.js] }
