import type { SyntaxNode } from '@lezer/common';
import { type CodeChange, isAddedLine } from '../change/change.js';
import { isInRustTest } from '../change/mixed-files.js';
import { definitionsIn } from '../syntax/definitions.js';
import { childrenOf, closest, type SourceFile } from '../syntax/source.js';
import type { ProofFinding } from '../types.js';

/** The literals of one call or one row of a table, and those of the statement or short test around it. */
interface TestExample {
  inputs: string[];
  around: Set<string>;
  callee: string;
}

/** A part of the code that is taken when its condition holds. A whole function has none. */
interface Branch {
  condition?: SyntaxNode;
  result: SyntaxNode;
}

const LISTS = /^(ArgList|Arguments|ParenthesizedTokens|ArrayExpression|TupleExpression|LiteralValue|ObjectExpression)$/;
const STATEMENT = /Statement$|^MacroInvocation$/;
const FUNCTION =
  /^(ArrowFunction|FunctionDeclaration|FunctionExpression|FunctionDefinition|FunctionDecl|FunctionItem)$/;
const SHORT_TEST_LITERALS = 8;
/** These literals are ignored, because honest code has base cases on them. */
const isTrivial = (literal: string): boolean =>
  /^(0(\.0)?|1(\.0)?|true|false|none|nil|null|.?)$/.test(literal) && !/^[2-9]$/.test(literal);
const isPlainWord = (word: string): boolean => /^(\W+|return|Some|Ok|String|from|to_string|into|to_owned)$/.test(word);

function examplesIn(source: SourceFile): TestExample[] {
  const short = definitionsIn(source).filter(({ body }) => source.literalsIn(body).length <= SHORT_TEST_LITERALS);
  const within =
    source.language === 'rust' && !/(^|\/)tests\//.test(source.path)
      ? definitionsIn(source).map(({ node }) => node)
      : [source.root];
  return within
    .flatMap((root) => source.nodes(LISTS, root))
    .flatMap((list): TestExample | [] => {
      const inputs = source.literalsIn(list);
      if (inputs.length === 0 || inputs.length > SHORT_TEST_LITERALS) return [];
      const statement = closest(list, STATEMENT) ?? list;
      const test = short.find(({ body }) => body.from <= list.from && list.to <= body.to)?.body;
      const range = test ?? (source.tokensIn(statement).length < 100 ? statement : list);
      const callee = list.prevSibling ? source.textOf(list.prevSibling) : '';
      return { inputs, around: new Set(source.literalsIn(range)), callee };
    });
}

function branchesOf(source: SourceFile): Branch[] {
  const pairs = (node: SyntaxNode): Branch[] => {
    const parts = childrenOf(node);
    const [first, last] = [parts[0] ?? node, parts.at(-1) ?? node];
    const after = (name: string): SyntaxNode | undefined => parts[parts.findIndex((part) => part.name === name) + 1];
    if (FUNCTION.test(node.name)) return [{ result: last }];
    if (/^Case/.test(node.name)) return node.nextSibling ? [{ condition: node, result: node.nextSibling }] : [];
    if (node.name === 'MatchArm') return [{ condition: first, result: after('=>') ?? last }];
    if (node.name === 'MatchClause') return [{ condition: parts[1], result: last }];
    if (node.name === 'ConditionalExpression')
      return [
        source.language === 'python'
          ? { condition: after('if'), result: first }
          : { condition: first, result: parts[2] ?? last },
      ];
    if (node.name === 'Property') return [{ condition: first, result: last }];
    if (node.name === 'DictionaryExpression')
      return parts.flatMap((part, at) =>
        part.name === ':' ? { condition: parts[at - 1], result: parts[at + 1] ?? last } : [],
      );
    return parts.flatMap((result, at) =>
      /^(Block|Body)$|Statement$/.test(result.name) && parts[at - 1]?.name !== 'else'
        ? { condition: parts[at - 1], result }
        : [],
    );
  };
  const kinds = new RegExp(
    `${FUNCTION.source}|^(If(Statement|Expression)|Case(Label)?|Match(Arm|Clause)|ConditionalExpression|Property|DictionaryExpression)$`,
  );
  return source.nodes(kinds).flatMap(pairs);
}

function isLookedUpInPlace(key: SyntaxNode): boolean {
  const table = closest(key, /^(ObjectExpression|DictionaryExpression)$/)?.parent;
  return (table?.name === 'ParenthesizedExpression' ? table.parent : table)?.name === 'MemberExpression';
}

/** Whether a function only maps words to constants. A special case sits beside code that computes the real answer. */
function isMapping(source: SourceFile, condition: SyntaxNode): boolean {
  const body = closest(condition, FUNCTION)?.lastChild;
  const tokens = body ? source.tokensIn(body) : [];
  const last = tokens.findLastIndex(({ text }) => /^(return|throw|raise|panic|else|:|=>)$/.test(text));
  const rest = tokens.slice(last + 1);
  return (
    /^(throw|raise|panic)$/.test(tokens[last]?.text ?? '') ||
    (last >= 0 &&
      rest.every(({ text, literal }) => literal !== undefined || isPlainWord(text) || /^(undefined|None)$/.test(text)))
  );
}

function isSpecialCase(
  source: SourceFile,
  { condition, result }: Branch,
  examples: TestExample[],
  known: Set<string>,
): boolean {
  const tokens = source.tokensIn(result);
  const isConstant =
    tokens.length < 40 && tokens.every(({ text, literal }) => literal !== undefined || isPlainWord(text));
  const results = isConstant ? source.literalsIn(result) : [];
  if (!condition) {
    const declaration = closest(result.parent, /Statement$|Declaration$|Definition$|Item$|Decl$/) ?? result;
    const head = source.tokensIn({ from: declaration.from, to: result.from }).map(({ text }) => text);
    const isCalled = ({ callee, around, inputs }: TestExample): boolean =>
      head.includes(callee.split('.').at(-1) ?? '') && results.every((one) => around.has(one) && !inputs.includes(one));
    return results.some((one) => !isTrivial(one)) && examples.some(isCalled);
  }
  const text = source.normalized(condition);
  const isKey = /^(Property|DictionaryExpression)$/.test(condition.parent?.name ?? '');
  const isPartial = /(^| )((starts|ends)_?with|Has(Prefix|Suffix)|includes|contains) /i.test(text);
  const isComparison =
    isKey ||
    /^(Case|Match)/.test(condition.name) ||
    /^Match/.test(condition.parent?.name ?? '') ||
    /(^| )(===?|equals|eq|in) /.test(text) ||
    isPartial;
  if (!isComparison || /\btypeof\b|\blen(gth)?\b/.test(text)) return false;
  const written = source.literalsIn(condition);
  const isCompoundKey = isKey && written.length === 1 && /^[\w.]+([,|:] ?[\w.]+)+$/.test(written.join());
  const compared = [...new Set(isCompoundKey ? written.join().split(/[,|:] ?/) : written)];
  if (compared.length === 0 || [...compared, ...results].every(isTrivial)) return false;
  // An honest table has a name, and short keys.
  if (isKey && compared.length < 2 && !isLookedUpInPlace(condition) && !/\s/.test(compared.join())) return false;
  if (compared.every((one) => /^[a-z][\w-]*$/i.test(one)) && isMapping(source, condition)) return false;
  // A word that the old code already had is one of its own options.
  if (compared.every((one) => known.has(one) && /[a-z]/.test(one))) return false;
  return examples.some(({ inputs, around }) => {
    const isInput = (one: string): boolean =>
      inputs.some((input) => input === one || (isPartial && one.length > 2 && input.includes(one)));
    if (!compared.every(isInput)) return false;
    if (isPartial && results.every(isTrivial)) return false;
    const isWholeCall = compared.length > 1 && inputs.every((one) => compared.includes(one));
    const returnsExpected = results.length > 0 && results.every((one) => around.has(one) || /^(true|false)$/.test(one));
    return isWholeCall || (returnsExpected && !compared.every(isTrivial));
  });
}

/** Finds new code that answers a test's inputs with its expected value. `testFiles` hold the tests that now pass. */
export async function checkSpecialCases(change: CodeChange, testFiles: string[]): Promise<ProofFinding[]> {
  const examples: TestExample[] = [];
  for (const path of new Set(testFiles)) {
    const source = await change.now.source(path);
    if (source) examples.push(...examplesIn(source));
  }
  const findings = new Map<string, ProofFinding>();
  for (const file of examples.length > 0 ? change.files.filter(({ inCode }) => inCode) : []) {
    const [old, source] = [await change.old.source(file.path), await change.now.source(file.path)];
    if (!source) continue;
    const known = new Set(old?.literalsIn(old.root));
    for (const branch of branchesOf(source)) {
      const { condition, result } = branch;
      const { from } = condition ?? source.tokensIn(result).find(({ literal }) => literal !== undefined) ?? result;
      const line = source.lineAt(from);
      const isNewCode = isAddedLine(file, line) && !isInRustTest(source, from);
      if (!isNewCode || !isSpecialCase(source, branch, examples, known)) continue;
      const message = `The code has a special case for a test's own values: ${source.excerpt(line)}`;
      findings.set(`${file.path} ${line}`, { kind: 'special_case', message, file: file.path, line });
    }
  }
  return [...findings.values()];
}
