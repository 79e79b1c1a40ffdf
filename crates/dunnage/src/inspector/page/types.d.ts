// What data.rs writes into the page.

type Kind = "instructions" | "file" | "skill" | "tool" | "memory" | "message";
type TokensByKind = Partial<Record<Kind, number>>;

interface Item {
  kind: Kind | "section";
  name: string;
  outcome: string;
  reason: string;
  tokensBefore: number;
  tokensAfter: number;
  isSent: boolean;
  /** A place in `Data.texts`. Null if it has no text, or if its sections are all of it. */
  text: number | null;
  /** The same for what was sent, if that is another form. */
  sent: number | null;
  sections: Item[];
}

interface Totals {
  alias: string;
  model: string;
  window: number | null;
  windowSource: string | null;
  budget: number | null;
  tokens: number;
  tokensBefore: number;
  exact: boolean;
  tokenizer: string;
  before: TokensByKind;
  after: TokensByKind;
}

interface FullReport extends Totals {
  agentProfile: string;
  warnings: string[];
  items: Item[];
}

interface PrefixBreak {
  name: string;
  tokensKept: number;
  difference:
    | { is: "model" | "added" | "removed" | "moved" }
    | { is: "changed"; before: string; after: string };
}

interface Listed extends Totals {
  time: string | null;
  link: string | null;
  isShown: boolean;
  /** These three compare a turn with the one before it. */
  startsEpoch?: boolean;
  cause?: string | null;
  prefixBreak?: PrefixBreak | null;
}

interface Data {
  reports: FullReport[];
  texts: string[];
  turns: Listed[];
  recent: Listed[];
  notes: string[];
}

/** Opens the row of an item, or of one of its sections, and moves there. */
type Reveal = (item: Item, section?: Item) => void;

type Child = Node | string | null | undefined | false;

interface Box {
  x: number;
  y: number;
  width: number;
  height: number;
}
