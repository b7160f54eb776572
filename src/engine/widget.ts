/** Every kind of widget, for schemas that list them. */
export const WIDGET_KINDS = ['select', 'multiselect', 'artifact-gate', 'artifact', 'freetext', 'info'] as const;
/** `artifact-gate` asks a reviewer to confirm a file. `artifact` and `info` only show something. */
export type WidgetKind = (typeof WIDGET_KINDS)[number];

/** One choice in a `select` or `multiselect`. Its `decision` overrides the widget's. */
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

/** A widget as the ledger records it and every review interface presents it. */
export interface Widget extends WidgetRequest {
  schema_version: 1;
  id: string;
  phase: string;
  /** The titles of the widgets that opened this one, outermost first. */
  parents?: string[];
  /** Widgets that were opened together with this one, and come after it. */
  next?: (WidgetRequest & { parents: string[] })[];
  /** The hash of the artifact to confirm, at the time that the widget was presented. */
  hash?: string;
}

/** A reviewer's response to a widget. It has exactly one of `choose`, `confirm`, `other` and `control`. */
export interface Answer {
  choose?: string[];
  confirm?: boolean;
  other?: string;
  control?: 'back' | 'exit';
  note?: string;
}

/** Whether presenting a widget pauses the run. */
export function waitsForAnswer({ widget }: WidgetRequest): boolean {
  return widget !== 'info' && widget !== 'artifact';
}

/** The decision that picking `option` records or, without an option, that a yes or free text records. */
export function recordedBy(
  widget: WidgetRequest,
  option?: WidgetOption,
): { type: string; subject: string } | undefined {
  const type = option?.decision ?? widget.decision;
  const subject = option ? (option.subject ?? option.id) : (widget.subject ?? widget.artifact ?? widget.title);
  return type === undefined ? undefined : { type, subject };
}
