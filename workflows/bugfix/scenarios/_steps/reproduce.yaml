# From the start to an accepted claim of the reproduction.
- emit: { path: test/price.test.js, text: "test('ten items get 10% off', () => assert.equal(price(10), 90));\n" }
- emit: { artifact: reproduction.md, text: "\"ten items get 10% off\" expects 90, and gets 100.\n" }
- command:
    name: tests
    proof: { verdict: failed, findings: [{ kind: test_failed, test: ten items get 10% off }] }
- complete
