import type { Json } from './values.js';

interface ValueTypes {
  string: string;
  integer: number;
  number: number;
  boolean: boolean;
  json: Exclude<Json, null>;
}
/** The types that a property can be declared with. */
export type PropertyType = keyof ValueTypes;

/** One entry under `properties`. A commit is rejected if a required property is missing. */
export interface PropertyDefinition {
  readonly type: PropertyType;
  readonly required?: boolean;
  /** The value that the store gives it if it is saved without one. */
  readonly default?: Exclude<Json, null>;
  /** Keywords of JSON Schema, such as `{ minimum: 0 }`. The store refuses a value that breaks them, or has another type. */
  readonly rules?: Readonly<Record<string, Json>>;
}

/** What the deletion of a target does to an entity that links to it. */
export const DELETE_RULES = ['unlink', 'cascade', 'restrict'] as const;

/** One entry under `relationships`: links to entities of the type, or any of the types, in `to`. */
export interface RelationshipDefinition<Type extends string = string> {
  readonly to: Type | readonly Type[];
  /** Whether a commit is rejected if it has no member. */
  readonly required?: boolean;
  /** The default is `restrict` for a required relationship, and otherwise `unlink`. */
  readonly onDelete?: (typeof DELETE_RULES)[number];
  /** Whether a change to these links creates a new version of the entity. */
  readonly definitional?: boolean;
  readonly ordered?: boolean;
  /** At most one member, which `relate` replaces. */
  readonly single?: boolean;
  /** The name under which the targets list the entities that link to them. */
  readonly inverse?: string;
}

/** One entity type, as written in a model. */
export interface TypeDefinition<Type extends string = string> {
  /** The text property that no two entities of the type share. */
  readonly key: string;
  /** The key is listed only to give it `rules`. If omitted, any property is allowed. */
  readonly properties?: Readonly<Record<string, PropertyDefinition>>;
  /** Whether the store refuses any other property, and does not just ignore it. */
  readonly closed?: boolean;
  readonly relationships?: Readonly<Record<string, RelationshipDefinition<Type>>>;
}

/** The argument of `defineModel`: entity types by name. */
export type Definition<Type extends string = string> = Readonly<Record<Type, TypeDefinition<Type>>>;

type NoExtraKeys<Shape, Given> = { readonly [Name in Exclude<keyof Given, keyof Shape>]: never };
type EachNoExtraKeys<Shape, Given> = { readonly [Name in keyof Given]: NoExtraKeys<Shape, Given[Name]> };

/** Rejects misspelt settings, which type inference would otherwise accept as extra keys. */
export type ExactDefinition<D> = {
  readonly [T in keyof D]: NoExtraKeys<TypeDefinition, D[T]> & {
    readonly properties?: D[T] extends { properties: infer P } ? EachNoExtraKeys<PropertyDefinition, P> : unknown;
    readonly relationships?: EachNoExtraKeys<RelationshipDefinition, Relationships<D, T>>;
  };
};

/** The names of a model's entity types. */
export type TypeName<D> = keyof D & string;

type KeyOf<D, T extends keyof D> = D[T] extends { key: infer Key extends string } ? Key : never;

type DeclaredValues<D, T extends keyof D> = D[T] extends { properties: infer P }
  ? { -readonly [Name in keyof P]?: P[Name] extends { type: infer V extends PropertyType } ? ValueTypes[V] : never }
  : { [name: string]: ValueTypes['json'] | undefined };

/** The properties of a new `T`. Required ones are optional here, since a case may test a rejected commit. */
export type PropertiesOf<D, T extends keyof D> = { [Key in KeyOf<D, T>]: string } & DeclaredValues<D, T>;
/** Any subset of the properties of `T`, including its key. */
export type ChangesOf<D, T extends keyof D> = { [Key in KeyOf<D, T>]?: string } & DeclaredValues<D, T>;
/** The names of the properties of `T` other than its key. */
export type PropertyName<D, T extends keyof D> = Exclude<keyof DeclaredValues<D, T>, KeyOf<D, T>> & string;

type Relationships<D, T extends keyof D> = D[T] extends { relationships: infer R } ? R : Record<never, never>;

type RelationshipName<D, T extends keyof D> = keyof Relationships<D, T> & string;

type TargetOf<R> = R extends { to: infer To } ? (To extends readonly (infer One)[] ? One : To) : never;
type InversePair<Inverse, From> = Inverse extends string ? [Inverse, From] : never;
type InverseOf<R> = R extends { inverse: infer Inverse } ? Inverse : never;

/** Each relationship and generated inverse of `T`, with the type of its members. */
type Traversals<D, T extends keyof D> = {
  [From in TypeName<D>]: {
    [Name in RelationshipName<D, From>]:
      | (From extends T ? [Name, TargetOf<Relationships<D, From>[Name]>] : never)
      | (T extends TargetOf<Relationships<D, From>[Name]>
          ? InversePair<InverseOf<Relationships<D, From>[Name]>, From>
          : never);
  }[RelationshipName<D, From>];
}[TypeName<D>];

/** The names of the relationships and inverses of `T`. */
export type TraversalName<D, T extends keyof D> = string extends keyof D ? string : Traversals<D, T>[0] & string;

/** The entity type at the other end of a relationship or inverse of `T`. */
export type MemberType<D, T extends keyof D, Name> = string extends keyof D
  ? string
  : Extract<Traversals<D, T>, [Name, unknown]>[1] & string;

/** The names of the relationships of `T` that a step can change, which excludes inverses. */
export type LinkName<D, T extends keyof D> = string extends keyof D ? string : RelationshipName<D, T>;
