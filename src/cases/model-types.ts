import type { Json } from './values.js';

interface ValueTypes {
  string: string;
  integer: number;
  number: number;
  boolean: boolean;
  json: Exclude<Json, null>;
}
export type PropertyType = keyof ValueTypes;

export interface PropertyDefinition {
  readonly type: PropertyType;
  readonly required?: boolean;
}

export interface RelationshipDefinition<Type extends string = string> {
  readonly to: Type;
  /** Part of what the entity is: a change to it makes a new version. */
  readonly definitional?: boolean;
  readonly ordered?: boolean;
  /** At most one member, which `relate` replaces. */
  readonly single?: boolean;
  /** The name under which the targets list the entities that link to them. */
  readonly inverse?: string;
}

export interface TypeDefinition<Type extends string = string> {
  /** The text property that no two entities of the type share. */
  readonly key: string;
  /** Besides the key. Left out, any property is allowed. */
  readonly properties?: Readonly<Record<string, PropertyDefinition>>;
  readonly relationships?: Readonly<Record<string, RelationshipDefinition<Type>>>;
}

export type Definition<Type extends string = string> = Readonly<Record<Type, TypeDefinition<Type>>>;

type NoneBut<Shape, Written> = { readonly [Name in Exclude<keyof Written, keyof Shape>]: never };
type EachNoneBut<Shape, Written> = { readonly [Name in keyof Written]: NoneBut<Shape, Written[Name]> };

/** Rules out a misspelt setting, which inference would otherwise take for one more. */
export type Exact<D> = {
  readonly [T in keyof D]: NoneBut<TypeDefinition, D[T]> & {
    readonly properties?: D[T] extends { properties: infer P } ? EachNoneBut<PropertyDefinition, P> : unknown;
    readonly relationships?: EachNoneBut<RelationshipDefinition, Relationships<D, T>>;
  };
};

export type TypeName<D> = keyof D & string;

type KeyOf<D, T extends keyof D> = D[T] extends { key: infer Key extends string } ? Key : never;

type Declared<D, T extends keyof D> = D[T] extends { properties: infer P }
  ? { -readonly [Name in keyof P]?: P[Name] extends { type: infer V extends PropertyType } ? ValueTypes[V] : never }
  : { [name: string]: ValueTypes['json'] | undefined };

/** Even a required property may be left out, since a case may want its commit rejected. */
export type PropertiesOf<D, T extends keyof D> = { [Key in KeyOf<D, T>]: string } & Declared<D, T>;
export type ChangesOf<D, T extends keyof D> = { [Key in KeyOf<D, T>]?: string } & Declared<D, T>;
export type PropertyName<D, T extends keyof D> = keyof Declared<D, T> & string;

type Relationships<D, T extends keyof D> = D[T] extends { relationships: infer R } ? R : Record<never, never>;

type RelationshipName<D, T extends keyof D> = keyof Relationships<D, T> & string;

/** Each relationship and generated inverse of `T`, with the type of its members. */
type Ends<D, T extends keyof D> = {
  [From in TypeName<D>]: {
    [Name in RelationshipName<D, From>]:
      | (From extends T ? (Relationships<D, From>[Name] extends { to: infer To } ? [Name, To] : never) : never)
      | (Relationships<D, From>[Name] extends { to: T; inverse: infer Inverse } ? [Inverse, From] : never);
  }[RelationshipName<D, From>];
}[TypeName<D>];

export type TraversalName<D, T extends keyof D> = string extends keyof D ? string : Ends<D, T>[0] & string;

export type MemberType<D, T extends keyof D, Name> = string extends keyof D
  ? string
  : Extract<Ends<D, T>, [Name, unknown]>[1] & string;

export type LinkName<D, T extends keyof D> = string extends keyof D ? string : RelationshipName<D, T>;
