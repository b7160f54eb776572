export const WIDGET_KINDS = ['select', 'multiselect', 'artifact-gate', 'artifact', 'freetext', 'info'] as const;
export type WidgetKind = (typeof WIDGET_KINDS)[number];

export interface WidgetOption {
  id: string;
  label: string;
  decision?: string;
  subject?: string;
  detail?: string;
  recommended?: boolean;
  /** Presented once this option is picked. */
  opens?: WidgetRequest;
}

/** A widget as the agent asks for it. */
export interface WidgetRequest {
  widget: WidgetKind;
  title: string;
  content?: string;
  options?: WidgetOption[];
  allow_empty?: boolean;
  artifact?: string;
  decision?: string;
  subject?: string;
}

/** The descriptor that every surface presents. */
export interface Widget extends WidgetRequest {
  schema_version: 1;
  id: string;
  phase: string;
  /** The titles of the widgets that opened this one, outermost first. */
  parents?: string[];
  /** Widgets that were opened together with this one, and come after it. */
  next?: (WidgetRequest & { parents: string[] })[];
  /** Of the artifact to confirm, as it was when the widget was presented. */
  hash?: string;
}

/** Exactly one of `choose`, `confirm`, `other` and `control`. */
export interface Answer {
  choose?: string[];
  confirm?: boolean;
  other?: string;
  control?: 'back' | 'exit';
  note?: string;
}

export function waitsForAnswer({ widget }: WidgetRequest): boolean {
  return widget !== 'info' && widget !== 'artifact';
}

/** The decision that picking an option records, or without one, that a yes or a text records. */
export function recordedBy(
  widget: WidgetRequest,
  option?: WidgetOption,
): { type: string; subject: string } | undefined {
  const type = option?.decision ?? widget.decision;
  const subject = option ? (option.subject ?? option.id) : (widget.subject ?? widget.artifact ?? widget.title);
  return type === undefined ? undefined : { type, subject };
}
