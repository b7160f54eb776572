import type { ComponentChildren, ComponentProps, RenderableProps, VNode } from 'preact';
import { useEffect, useRef } from 'preact/hooks';
import type { Tone } from '../../../runtime/extensions/passage.js';
import type { RunListing } from '../../../runtime/views/listing.js';
import { type ConnectionState, isTeamPage } from './api.js';

/** A run's status, or why a working one cannot go on. */
export type ShownStatus = RunListing['status'] | 'blocked' | 'stopped' | 'queued';

/** How each status is shown. */
export const STATUS_LABELS: Record<ShownStatus, string> = {
  blocked: 'Blocked',
  stopped: 'Stopped',
  queued: 'Queued',
  working: 'Working',
  awaiting_review: 'Needs review',
  awaiting_input: 'Needs an answer',
  halted: 'Halted',
  complete: 'Complete',
  cancelled: 'Cancelled',
  damaged: 'Damaged',
  newer: 'From a newer release',
};

/** A button that never submits a form. */
export function Button(props: ComponentProps<'button'>): VNode {
  return <button type="button" {...props} />;
}

/** A run's status, as a coloured label. */
export function Badge({ status }: { status: ShownStatus }): VNode {
  return <span class={`badge ${status}`}>{STATUS_LABELS[status]}</span>;
}

/** A local time, with the date unless it is today. */
export function Timestamp({ at }: { at: string }): VNode {
  const date = new Date(at);
  const isToday = date.toDateString() === new Date().toDateString();
  const text = date.toLocaleString([], {
    ...(!isToday && { day: 'numeric', month: 'short' }),
    hour: '2-digit',
    minute: '2-digit',
  });
  return <time dateTime={at}>{text}</time>;
}

/** Warns if the server is unreachable. `run --page` stops its server once the run `hasEnded`, which is no error. */
export function ConnectionNotice({ connection, hasEnded }: { connection: ConnectionState; hasEnded?: boolean }): VNode {
  return (
    <div role="status" class="connection">
      {connection === 'lost' && (
        <p class="notice">
          {hasEnded
            ? 'The run has ended, and the server has stopped. To read its files here, start "runthrough review".'
            : 'The server is not answering. This page may be out of date, and will catch up.'}
        </p>
      )}
      {connection === 'refused' && (
        <p class="notice bad">
          {isTeamPage
            ? 'Your token is no longer accepted. Load the page again to sign in.'
            : 'The server was restarted. Open the address that it printed.'}
        </p>
      )}
    </div>
  );
}

/** A page's heading, and the tab's title with the number of runs that wait. It takes the focus, so that a screen reader announces the new page. */
export function PageTitle({ tab, waiting, children }: RenderableProps<{ tab: string; waiting?: number }>): VNode {
  const heading = useRef<HTMLHeadingElement>(null);
  useEffect(() => heading.current?.focus({ preventScroll: true }), []);
  useEffect(() => {
    document.title = `${waiting ? `(${waiting}) ` : ''}${tab} · Runthrough`;
  }, [tab, waiting]);
  return (
    <h1 ref={heading} tabIndex={-1}>
      {children}
    </h1>
  );
}

interface CardProps {
  title: string;
  /** Goes at the right of the header. */
  aside?: ComponentChildren;
  tone?: Tone;
  id?: string;
  /** With this, the title is a button that collapses the card. The caller leaves out the content. */
  toggle?: { isOpen: boolean; onToggle(): void };
}

/** A titled box. Its header stays in view while its content scrolls past. */
export function Card({ title, aside, tone, id, toggle, children }: RenderableProps<CardProps>): VNode {
  return (
    <section class={`card ${tone ?? ''}`} id={id}>
      <header>
        <h3>
          {toggle ? (
            <Button class="toggle" aria-expanded={toggle.isOpen} onClick={toggle.onToggle}>
              {title}
            </Button>
          ) : (
            title
          )}
        </h3>
        {aside && <span class="aside">{aside}</span>}
      </header>
      {children}
    </section>
  );
}

/** A box that scrolls. It is focusable, so that it can be scrolled by keyboard. */
export function Scrollable({ label, children }: { label: string; children: ComponentChildren }): VNode {
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex lint/a11y/useSemanticElements: it scrolls, and holds no form's controls
    <div class="wide" role="group" aria-label={label} tabIndex={0}>
      {children}
    </div>
  );
}

interface SwitchProps<T extends string> {
  label: string;
  choices: T[];
  value: T;
  onPick(choice: NoInfer<T>): void;
}

/** A row of buttons, of which one is selected. */
export function Switch<T extends string>({ label, choices, value, onPick }: SwitchProps<T>): VNode {
  return (
    <fieldset class="switch" aria-label={label}>
      {choices.map((choice) => (
        <Button key={choice} aria-pressed={choice === value} onClick={() => onPick(choice)}>
          {choice}
        </Button>
      ))}
    </fieldset>
  );
}
