/** How a request ended, and the request as a program sees it. */

import { stringify } from "./json.js";
import { type CamelCased, camelCased, type Schemas, type WireRequest } from "./wire.js";

type Fields<Value> = Omit<CamelCased<Schemas["Decision"]>, "value"> & {
  /** The option, the typed value or the reply. It is null unless the status is `answered`. */
  value: Value | null;
};

/** Like every object it is truthy, so test `approved`. As text, it is a sentence for a model. */
export type Decision<Value = unknown> = Readonly<Fields<Value>> & { toString(): string };

/** A stored question, as it stood when it was read. */
export type Request = Readonly<
  Omit<CamelCased<WireRequest>, "decision" | "source"> & { decision: Decision | null }
>;

export function toDecision<Value = unknown>(wire: Schemas["Decision"]): Decision<Value> {
  const fields = camelCased(wire) as Fields<Value>;
  return Object.defineProperty(fields, "toString", { value: () => sentence(fields) });
}

export function toRequest({ source: _, decision, ...rest }: WireRequest): Request {
  return { ...camelCased(rest), decision: decision && toDecision(decision) };
}

/** Whether it is an approval that people gave, and not a rule or the agent's own code. */
export function isByPeople(decision: Decision): boolean {
  return decision.approved && decision.by.some((one) => one !== "auto_approve");
}

/** Whether a rule, the agent's own code or a standing approval has let the call through. */
export function isApprovedUnasked(decision: Decision): boolean {
  return decision.approved && (decision.standing !== null || !isByPeople(decision));
}

function sentence(decision: Fields<unknown>): string {
  const { status, by, rule, comment, value, args, edited, standing, standIns } = decision;
  if (rule !== null) {
    const verdict = `${status === "approved" ? "Allowed" : "Denied"} by the operator's rule`;
    return `${verdict} ${stringify(rule)}.${comment ? ` Reason: ${comment}` : ""}`;
  }
  if (by.join() === "auto_approve") return "Let through by the agent's own code. Nobody was asked.";
  const names = by.map((person) => {
    const absent = standIns.find((one) => one.person === person)?.absent;
    return absent ? `${person} (for ${absent})` : person;
  });
  const who = names.length > 1 ? `${names.slice(0, -1).join(", ")} and ${names.at(-1)}` : names[0];
  const covered = standing ? `, with the standing approval ${standing}` : "";
  const outcome = {
    approved: `Approved by ${who}${edited ? ` with edited arguments: ${stringify(args)}` : covered}.`,
    rejected: `Rejected by ${who}.`,
    answered: `Answered by ${who}: ${stringify(value)}.`,
    expired: "Not approved: the request expired with no decision.",
    cancelled: "Not approved: the request was cancelled.",
  }[status];
  return comment ? `${outcome} Comment: ${comment}` : outcome;
}
