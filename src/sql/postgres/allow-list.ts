import { COLLECTORS, SUMMARIZERS } from '../syntax/aggregates.js';

const words = (text: string): ReadonlySet<string> => new Set(text.trim().split(/\s+/));

/** The kinds of node that a plain SELECT is made of. */
export const ALLOWED_NODES = words(`
  A_ArrayExpr A_Const A_Expr A_Indices A_Indirection A_Star BitString BoolExpr Boolean BooleanTest CaseExpr CaseWhen
  CoalesceExpr CollateClause ColumnDef ColumnRef CommonTableExpr Float FuncCall GroupingFunc GroupingSet Integer JoinExpr
  JsonArgument JsonArrayAgg JsonArrayConstructor JsonArrayQueryConstructor JsonFuncExpr JsonIsPredicate JsonKeyValue
  JsonObjectAgg JsonObjectConstructor JsonParseExpr JsonScalarExpr JsonSerializeExpr JsonTable JsonTableColumn JsonValueExpr
  List MinMaxExpr NamedArgExpr NullTest RangeFunction RangeSubselect RangeTableSample RangeVar ResTarget RowExpr
  SQLValueFunction SelectStmt SortBy String SubLink TypeCast WindowDef
`);

const WINDOWS = 'cume_dist dense_rank first_value lag last_value lead nth_value ntile percent_rank rank row_number';

const NUMBERS = `
  abs acos acosd acosh asin asind asinh atan atan2 atan2d atand atanh cbrt ceil ceiling cos cosd cosh cot cotd degrees div erf
  erfc exp factorial floor gcd lcm ln log log10 min_scale mod pi pow power radians random random_normal round scale sign sin
  sind sinh sqrt tan tand tanh trim_scale trunc width_bucket`;

const TEXT = `
  ascii bit_count bit_length btrim casefold char_length character_length chr concat concat_ws convert_from convert_to decode
  encode format get_bit get_byte initcap is_normalized left length like_escape lower lpad ltrim md5 normalize octet_length
  overlay position quote_ident quote_literal quote_nullable regexp_count regexp_instr regexp_like regexp_match regexp_matches
  regexp_replace regexp_split_to_array regexp_split_to_table regexp_substr repeat replace reverse right rpad rtrim sha224
  sha256 sha384 sha512 similar_to_escape split_part starts_with string_to_array string_to_table strpos substr substring
  to_ascii to_bin to_char to_hex to_number to_oct translate unistr upper
  phraseto_tsquery plainto_tsquery setweight to_tsquery to_tsvector ts_headline ts_rank ts_rank_cd websearch_to_tsquery`;

const TIME = `
  age clock_timestamp date_add date_bin date_part date_subtract date_trunc extract isfinite justify_days justify_hours
  justify_interval make_date make_interval make_time make_timestamp make_timestamptz now overlaps statement_timestamp
  timezone to_date to_timestamp transaction_timestamp`;

const COLLECTIONS = `
  array_append array_cat array_dims array_fill array_length array_lower array_ndims array_position array_positions
  array_prepend array_remove array_replace array_reverse array_sort array_to_string array_upper cardinality generate_series
  generate_subscripts trim_array unnest
  daterange int4range int8range isempty lower_inc lower_inf numrange range_merge tsrange tstzrange upper_inc upper_inf
  enum_first enum_last enum_range
  array_to_json row_to_json to_json to_jsonb jsonb_insert jsonb_path_exists jsonb_path_match jsonb_path_query
  jsonb_path_query_array jsonb_path_query_first jsonb_pretty jsonb_set`;

const FOR_JSON_AND_JSONB = `
  array_elements array_elements_text array_length build_array build_object each each_text extract_path extract_path_text object
  object_keys strip_nulls to_record to_recordset typeof`;

const CASTS = 'bool date float4 float8 int2 int4 int8 interval name numeric text time timestamp timestamptz varchar';

const OTHERS = `
  area broadcast center family gen_random_uuid host masklen network num_nonnulls num_nulls pg_input_is_valid pg_size_pretty pg_typeof point
  difference levenshtein similarity soundex strict_word_similarity unaccent word_similarity`;

/** Functions that only compute: none writes, waits, reads a file or a setting, or runs SQL of its own. */
export const ALLOWED_FUNCTIONS: ReadonlySet<string> = new Set([
  ...SUMMARIZERS,
  ...COLLECTORS,
  ...words([WINDOWS, NUMBERS, TEXT, TIME, COLLECTIONS, CASTS, OTHERS].join(' ')),
  ...[...words(FOR_JSON_AND_JSONB)].flatMap((name) => [`json_${name}`, `jsonb_${name}`]),
]);

/** The allowed TABLESAMPLE methods. */
export const SAMPLERS = words('bernoulli system');
