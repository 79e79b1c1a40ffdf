// Each session's latest turn. OpenClaw tells different hooks different things about it.

/** @import { Session, Turn } from "./types.js" */

const MOST_SESSIONS = 1000;

// OpenClaw loads a plugin more than once, and one turn meets several of the copies.
const shared = /** @type {Record<symbol, Map<string, Turn>>} */ (
  /** @type {unknown} */ (globalThis)
);
const turns = (shared[Symbol.for("dunnage.turns")] ??= new Map());

/** @param {Turn} turn */
export function remember(turn) {
  const id = turn.session.sessionId;
  if (!id) return;
  turns.delete(id);
  turns.set(id, turn);
  const [oldest] = turns.keys();
  if (oldest && turns.size > MOST_SESSIONS) turns.delete(oldest);
}

/**
 * @param {Session} session
 * @returns {Turn | undefined}
 */
export function turnOf({ sessionId }) {
  return sessionId ? turns.get(sessionId) : undefined;
}
