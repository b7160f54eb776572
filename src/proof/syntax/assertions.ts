// Finds a test's assertions by the names that assertion libraries use, and rates how much each one checks.
import type { SyntaxNode } from '@lezer/common';
import { memoizeWeakly } from '../../base/memoize.js';
import type { TestDefinition } from './definitions.js';
import { childrenOf, closest, type SourceFile, type SourceToken } from './source.js';

/** One statement of a test that can make it fail. */
export interface Assertion {
  /** The statement in the form that `SourceFile.normalized` gives. */
  text: string;
  literals: string[];
  /** A loose one checks that a value is true, is there or has a type, and not what it is. */
  isLoose: boolean;
  /** It holds as soon as a name is defined, and runs none of the code behind that. */
  isAboutExistence: boolean;
}

const ASSERTS = /^_*(debug_|prop_)?(assert|expect|should|verify|check|must)(?!ed|ation|out|box|sum)/i;
/** These are imported by their bare names, or are methods of the test's own `t`. */
const BARE =
  /^((not)?(deep|partialDeep)?(strict)?equals?|ok|notOk|throws(Async)?|rejects|doesNot(Throw|Reject|Match)|raises|warns|fail|panic|unreachable|unwrap(_err)?)$/i;
const T_METHOD =
  /^(Error|Fatal|Fail|Equal|True|False|NoError|Nil|NotNil|is|not|true|false|truthy|falsy|same|like|match|snapshot|regex|has)f?(Now)?$/;
const LOOSE =
  /\b(toBeDefined|toBeTruthy|toBeInstanceOf|toBeTypeOf|anything|typeof|isinstance|assertIsNotNone|assertIsInstance|NotNil|is_ok|is_some|notEqual|notStrictEqual|assertNotEqual|assert_ne)\b|\bnot (\. )?(None|toBeNull|toBeUndefined|toThrow)\b/;
const TRUTHY = /^(assert(?! \.)|assert \. ok|ok|t \. ok|self \. assertTrue) [^=<>!]*$/;
const EXISTS =
  /\b(toBeDefined|toBeTypeOf|callable|hasattr|assertIsNotNone)\b|\bis not None$|\btypeof [\w .]+(=== |\) \. toBe \( )?"function"/;
const ALWAYS_TRUE = /(\|\||\bor) (true|True|1)\b/;
const STATEMENT = /Statement$|^(MacroInvocation|VariableDeclaration|LetDeclaration|VarDecl|ArrowFunction)$/;
const FUNCTION = /^(FunctionDeclaration|FunctionDefinition|FunctionDecl|FunctionItem|VariableDeclaration)$/;

/** A test's assertions, without those that compare constants, are never reached, or whose failure is swallowed. */
export function assertionsOf({ source, body, node }: TestDefinition): Assertion[] {
  const helpers = helpersIn(source);
  const tokens = source.tokensIn(body);
  const end = childrenOf(body).find((child) => isReturn(source, child))?.to ?? body.to;
  const statements = new Map<number, SyntaxNode>();
  for (const [at, token] of tokens.entries()) {
    const isAssertion = asserts(tokens, at) || (helpers.has(token.text) && tokens[at + 1]?.text === '(');
    if (!isAssertion || token.from >= end || isSwallowed(source, token.node, body)) continue;
    const statement = statementAround(source, token, body);
    statements.set(statement.from, statement);
  }
  const found = [...statements.values()].flatMap((statement): Assertion | [] => {
    const text = source.normalized(statement);
    const isLoose = LOOSE.test(text) || TRUTHY.test(text);
    const isAboutExistence =
      EXISTS.test(text) ||
      (TRUTHY.test(text) && /^[\w .]+(\( [\w .]+\))?$/.test(text.replace(/^assert (?=\w)(.*\()/, '$1(')));
    return isVacuous(source, statement, tokens)
      ? []
      : { text, literals: source.literalsIn(statement), isLoose, isAboutExistence };
  });
  // These assert by a comment or an attribute.
  const declared = /\/\/ (Unordered output|Output):|#\[should_panic/.exec(source.textOf(node))?.[0];
  return declared ? [...found, { text: declared, literals: [], isLoose: false, isAboutExistence: false }] : found;
}

function asserts(tokens: SourceToken[], at: number): boolean {
  const [owner, dot, text = '', next = ''] = [-2, -1, 0, 1].map((offset) => tokens[at + offset]?.text);
  if (tokens[at]?.literal !== undefined && dot !== '.') return false;
  if (text === 'assert' || (ASSERTS.test(text) && ['(', '.', '!', '<'].includes(next))) return true;
  if (dot === '.' && next === '(' && (owner === 'require' || (/^(t|tb|s|f)$/.test(owner ?? '') && T_METHOD.test(text))))
    return true;
  // Go hands `t` to a helper that asserts.
  if (text === 't' && dot === '(' && next === ',' && tokens[at]?.node.parent?.name === 'Arguments') return true;
  return (BARE.test(text) && (next === '(' || next === '!')) || (text === 'throw' && next === 'new');
}

/** The names of the file's own functions that assert. */
const helpersIn = memoizeWeakly((source: SourceFile): Set<string> => {
  const names = source.nodes(FUNCTION).flatMap((node) => {
    const tokens = source.tokensIn(node);
    const name = tokens.find((token) =>
      /^(VariableDefinition|VariableName|DefName|BoundIdentifier)$/.test(token.node.name),
    );
    const isFunction =
      node.name !== 'VariableDeclaration' || childrenOf(node).some((child) => /Function/.test(child.name));
    return name && isFunction && tokens.some((token, at) => token !== name && asserts(tokens, at)) ? name.text : [];
  });
  return new Set(names);
});

const isReturn = (source: SourceFile, statement: SyntaxNode): boolean =>
  /^(if (\( )?(true|True|1) (\) )?([{:] )?)?return\b/.test(source.normalized(statement));

/** In Go, the `if` around `t.Error` is the assertion. */
function statementAround(source: SourceFile, token: SourceToken, body: SyntaxNode): SyntaxNode {
  const statement = closest(token.node, STATEMENT) ?? body;
  const guard = statement.parent?.parent;
  const found = source.language === 'go' && guard?.name === 'IfStatement' ? guard : statement;
  return found.from < body.from ? body : found;
}

/** Whether it lies in `if (false)`, or in a `try` whose handler neither asserts nor throws. */
function isSwallowed(source: SourceFile, node: SyntaxNode, body: SyntaxNode): boolean {
  for (let at = node; at.parent && at.from > body.from; at = at.parent) {
    const { parent, prevSibling } = at;
    if (/^If/.test(parent.name) && prevSibling && /^(\( )?(false|False|0)( \))?$/.test(source.normalized(prevSibling)))
      return true;
    if (parent.name !== 'TryStatement' || prevSibling?.name !== 'try') continue;
    const handler = source.tokensIn({ from: at.to, to: parent.to });
    const texts = handler.map(({ text }) => text);
    const catchesAll = /^(catch|except (:|Exception|BaseException|AssertionError))/.test(texts.join(' '));
    const canFail = texts.some((text, index) => asserts(handler, index) || /^(throw|raise|done|reject)$/.test(text));
    if (catchesAll && !canFail) return true;
  }
  return false;
}

/** Whether a name is given a literal, and is used nowhere but in one statement. */
function isConstant(name: string, statement: SyntaxNode, body: SourceToken[]): boolean {
  const uses = body.flatMap(({ text }, at) => (text === name ? at : []));
  const [first = 0, ...later] = uses;
  const isInside = (at: number): boolean =>
    (body[at]?.from ?? 0) >= statement.from && (body[at]?.to ?? 0) <= statement.to;
  const isAssigned = /^:?=$/.test(body[first + 1]?.text ?? '') && body[first + 2]?.literal !== undefined;
  return isAssigned && body[first + 2]?.node.parent?.from === body[first]?.node.parent?.from && later.every(isInside);
}

function isVacuous(source: SourceFile, statement: SyntaxNode, body: SourceToken[]): boolean {
  // In Go, what is checked comes before the block that reports it.
  const block = statement.name === 'IfStatement' ? statement.getChild('Block') : undefined;
  const range = { from: statement.from, to: block?.from ?? statement.to };
  const text = source.normalized(range);
  const tokens = source.tokensIn(range);
  if (ALWAYS_TRUE.test(text) && source.language !== 'go') return true;
  if (/\b(fail|panic|unreachable|throw|Fail|Fatal|Error)/.test(text) && statement.name !== 'IfStatement') return false;
  // What is left once the names of the assertion itself are gone.
  const operands = tokens.filter((token, at) => {
    const isChain =
      tokens[at - 1]?.text === '.' &&
      (/^(to[A-Z]\w*|to|be|not|eql|deep|true|false)$/.test(token.text) || BARE.test(token.text));
    const isValue = token.literal !== undefined || /^\w/.test(token.text);
    return isValue && !isChain && !asserts(tokens, at) && !/^(self|t|if|await|return|is)$/.test(token.text);
  });
  const half = operands.length / 2;
  const isReflexive =
    /==|!=|[eE]qual|toBe\b|_eq/.test(text) &&
    operands.every((token, at) => token.text === operands[(at + half) % operands.length]?.text);
  const isHelper = !tokens.some(({ text: word }) => /^(assert(_eq|_ne|Equal|True)?|expect|if|ok|equal)$/.test(word));
  const isFixed = (token: SourceToken): boolean =>
    token.literal !== undefined || isConstant(token.text, statement, body);
  return !isHelper && (operands.every(isFixed) || isReflexive);
}
