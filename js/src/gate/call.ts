/** Taking one call through a gate: validate, ask, wait, and run once. */

import type { Core } from "../core.js";
import { type Decision, isApprovedUnasked, toDecision } from "../decision.js";
import {
  ApprovalExpired,
  CallFailed,
  InvalidAnswer,
  InvalidQuestion,
  type NotApproved,
  RequestNeeded,
  TimeoutError,
} from "../errors.js";
import { type Fields, isSame } from "../json.js";
import { askedAgain, warnIfUnreachable, withdraw } from "../requests.js";
import { limited, type MaybeSignal } from "../signals.js";
import type { CallOptions, Transport } from "../transport.js";
import { changes } from "../watch.js";
import { type Call, type Input, newRequestId, type Schemas, type WireRequest } from "../wire.js";
import { Arguments } from "./arguments.js";
import { approvedArguments, type Source, settleEdit } from "./edits.js";
import { failing, runOnce } from "./execution.js";
import type { Gate } from "./gate.js";
import { checkHidden } from "./names.js";
import { gaveUp, OTHER_FILES, outdated, refusal } from "./notes.js";
import {
  checkDone,
  type StoredOutcome,
  storedError,
  storedResult,
  unpackResult,
} from "./outcomes.js";

/** One call of a function or a tool, as an integration hands it to the gate. */
export interface Invocation {
  /** The arguments before validation. */
  given: Fields;
  /** What a framework's validation made of them, if that has used the gate's `schema`. */
  values?: Fields;
  /** Makes the call. `given` has the edits too, but has not been validated. */
  run(values: Fields, given: Fields): unknown;
  /** Makes the call safe to repeat, if the gate's options give no key. */
  key?: string;
  /** An abort withdraws the request even under that key, since nothing is to resume the call. */
  withdrawsOnAbort?: boolean;
  thread?: Schemas["RunKeyInput"];
  signal?: MaybeSignal;
  /** For a result that is not plain data. */
  pack?(result: unknown): StoredOutcome;
  unpack?(call: Call): unknown;
}

/** A refusal is returned and not thrown, since the function may throw a refusal of its own. */
export type Outcome =
  | { kind: "done"; result: unknown; decision: Decision | null }
  | { kind: "refused"; error: NotApproved }
  /** The gate does not wait. If `isApproved`, only a worker or the end of a pause is missing. */
  | { kind: "undecided"; call: Call; isApproved: boolean };

type NewCall = Input<"open_call"> & { id: string };

// Nothing announces that the process which was running a call has died.
const RUNNING_POLL_SECONDS = 1;
const TIMED_OUT = "Nobody answered in time.";
const LAPSED = "Its approval was not used in time.";
const PAUSED_TOO_LONG = "The operator has paused this agent, and the time to wait has run out.";
const PAUSED =
  "The operator has paused this agent. The call stays approved, and runs when it is made again " +
  "after the pause.";

/** The approved arguments are not valid here. */
class CannotRun extends Error {
  constructor(
    readonly requestId: string,
    reason: string,
  ) {
    super(reason);
  }
}

export class GatedCall {
  readonly #transport: Transport;
  #gate: Gate;
  #args!: Arguments;
  /** Aborts when the caller gives up. */
  #aborted!: AbortSignal;
  /** Also aborts at the gate's `timeout`, which does not apply once the call is free to run. */
  #waiting!: AbortSignal;
  #cannotDefer?: InvalidQuestion;

  constructor(
    private readonly core: Core,
    gate: Gate,
    private readonly invocation: Invocation,
  ) {
    this.#transport = core.transport;
    this.#gate = gate;
  }

  async run(): Promise<Outcome> {
    const { name, options, waits } = this.#gate;
    const { given, values } = this.invocation;
    checkHidden(this.#gate, given);
    this.#args = await Arguments.validate(this.#gate, given, values).catch((error) => {
      if (!(error instanceof InvalidAnswer)) throw error;
      const misfit = new InvalidQuestion(`An argument does not fit ${name}. ${error.message}`);
      throw Object.assign(misfit, { field: error.field });
    });
    const own =
      typeof options.signal === "function" ? options.signal(this.#args.all()) : options.signal;
    return limited({ signals: [own, this.invocation.signal] }, (aborted) =>
      limited({ signals: [aborted], timeout: waits ? options.timeout : null }, (waiting) => {
        this.#aborted = aborted;
        this.#waiting = waiting;
        return this.#pass();
      }),
    );
  }

  /** A caller that waits for a person also waits through an outage. */
  #patiently(signal: AbortSignal): CallOptions {
    return { signal, patience: this.#gate.waits ? Infinity : undefined };
  }

  async #pass(): Promise<Outcome> {
    const args = this.#args;
    const needsApproval = await this.#gate.rule("when", args);
    const key = (await this.#gate.key(args)) ?? this.invocation.key;
    if (needsApproval === false) {
      if (key === undefined && (await this.#isUnrestricted())) {
        const result = await this.invocation.run(args.all(), args.given);
        return { kind: "done", result, decision: null };
      }
      this.#gate = this.#gate.withoutRouting();
    }
    let call = await this.#newCall(key, needsApproval);
    while (true) {
      try {
        const outcome = await this.#follow(call);
        if (outcome.kind !== "undecided" || !this.#gate.defers || call.is_deferred) return outcome;
        // A call that the agent lets through is deferred only if a rule or a pause holds it up.
        if (this.#cannotDefer) {
          await withdraw(this.#transport, outcome.call.id, "It could not be deferred.");
          throw this.#cannotDefer;
        }
        call = { ...call, is_deferred: true };
      } catch (error) {
        if (error instanceof RequestNeeded && !call.request) call = await this.#withRequest(call);
        else if (error instanceof CannotRun) call = await this.#askedAgain(call, error);
        else throw error;
      }
    }
  }

  /** Only the server knows whether a rule or a pause covers a call that needs no approval. */
  async #isUnrestricted(): Promise<boolean> {
    const action = await this.#action();
    if (action === null) return false;
    return this.#transport.call("check_call", { action }, { signal: this.#waiting });
  }

  /** Its function may expect only calls that need approval. Making a request throws that again. */
  #action(): Promise<string | null> {
    return this.#gate.action(this.#args).catch(() => null);
  }

  async #newCall(key: string | undefined, needsApproval: boolean | null): Promise<NewCall> {
    const [gate, args, id] = [this.#gate, this.#args, newRequestId()];
    const call: NewCall = {
      id,
      key,
      function: gate.functionId,
      action: gate.name,
      needs_approval: needsApproval !== false,
      thread: this.invocation.thread,
    };
    try {
      void args.shown; // its error says more than that of `identity`
      // Functions can share a name, or have none, so the action is what tells two of them apart.
      call.given = [gate.terms, await this.#action(), args.identity.json];
    } catch (error) {
      if (needsApproval !== false || key !== undefined) throw error;
      call.given = id; // nobody is to see these arguments, and no call can repeat this one
    }
    if (needsApproval === false) return call;
    if (needsApproval && (await gate.rule("autoApprove", args))) call.is_auto_approved = true;
    else call.is_deferred = gate.defers;
    return this.#withRequest(call);
  }

  async #withRequest(call: NewCall) {
    const [gate, args] = [this.#gate, this.#args];
    const hidden = gate.defers && gate.hide.find((name) => args.given[name] !== undefined);
    if (hidden) {
      this.#cannotDefer = new InvalidQuestion(
        `This call cannot be deferred: ${hidden} is hidden, and so is not stored. Let the ` +
          "function look it up itself.",
      );
      if (call.is_deferred) throw this.#cannotDefer;
    }
    const made = await gate.submission(this.#transport, args, this.#waiting);
    const source: Source = { ...made.source };
    if (gate.defers) {
      // The worker validates `original_args` again, unless they differ from what was given.
      const { json, types } = args.identity;
      source.terms = gate.terms;
      source.given = isSame(json, args.shown.json) ? { types } : { json, types };
    }
    return {
      ...call,
      action: made.action,
      request: { ...made, id: call.id, key: call.key, source },
    };
  }

  async #askedAgain(call: NewCall, { requestId, message }: CannotRun): Promise<NewCall> {
    const request = askedAgain((await this.#withRequest(call)).request, requestId, message);
    const { id, key } = request;
    return { ...call, id, key, request, is_auto_approved: false, needs_approval: true };
  }

  async #follow(opening: NewCall): Promise<Outcome> {
    const transport = this.#transport;
    let call: Call | undefined;
    let request: WireRequest | undefined;
    try {
      call = await transport.call("open_call", opening, this.#patiently(this.#waiting));
      if (call.is_asked) request = await this.#request(call.id);
    } catch (error) {
      if (error instanceof RequestNeeded) throw error;
      const isTimeout = error instanceof TimeoutError;
      // Without a key, no later call or worker could run it.
      const isOrphan = !opening.key && !opening.is_deferred;
      const { key, withdrawsOnAbort } = this.invocation;
      const isGivenUp = withdrawsOnAbort && this.#aborted.aborted && opening.key === key;
      if (isTimeout || isOrphan || isGivenUp) {
        request = await withdraw(
          transport,
          call?.id ?? opening.id,
          isTimeout ? TIMED_OUT : undefined,
        );
      }
      if (!isTimeout) throw error;
      if (!call || !request) {
        return refused(
          call?.action ?? `${opening.action}`,
          gaveUp(call?.id ?? opening.id, TIMED_OUT),
        );
      }
    }
    if (request?.decision && opening.is_deferred && call.id === opening.id) {
      // Only a rule's denial is thrown, so that a quick person or worker changes nothing.
      const decision = toDecision(request.decision);
      if (decision.approved || decision.rule === null) {
        return { kind: "undecided", call, isApproved: isApprovedUnasked(decision) };
      }
    }
    if (!request || request.decision?.approved) return this.#run(call.id, request);
    if (!request.decision) return { kind: "undecided", call, isApproved: false };
    if (["unknown", "done"].includes(call.status)) {
      // After a restore from a backup, it may have run on an approval that is now lost.
      call = await transport.call("get_call", { id: call.id }, this.#patiently(this.#aborted));
      if (["unknown", "done"].includes(call.status)) return this.#ranBefore(call, null);
    }
    return refused(call.action, toDecision(request.decision));
  }

  /** The request once it has ended or, if the gate does not wait, as it is now. */
  async #request(id: string): Promise<WireRequest> {
    const [transport, signal] = [this.#transport, this.#waiting];
    const options = this.#patiently(signal);
    let isFirst = true;
    for await (const _ of changes(transport, [{ kind: "request", id }], { signal })) {
      const read = await transport.call("get_request", { id }, options);
      if (isFirst && !this.invocation.thread) warnIfUnreachable(read);
      isFirst = false;
      const request = await settleEdit(transport, this.#args, read, options);
      if (request.decision || !this.#gate.waits) return request;
    }
    throw new Error("Changes never end.");
  }

  async #run(id: string, request: WireRequest | undefined): Promise<Outcome> {
    const [transport, signal] = [this.#transport, this.#aborted];
    const decision = request?.decision ? toDecision(request.decision) : null;
    const watching = { signal, every: RUNNING_POLL_SECONDS };
    let call: Call | undefined;
    try {
      for await (const _ of changes(transport, [{ kind: "call", id }], watching)) {
        call = await transport.call("get_call", { id }, this.#patiently(signal));
        if (!request && call.is_asked) throw new RequestNeeded("Another caller had it judged.");
        if (call.status === "refused") return refused(call.action, await this.#whyStopped(call));
        if (!["approved", "running"].includes(call.status)) return this.#ranBefore(call, decision);
        const canDefer = call.is_paused && call.is_asked && !this.#cannotDefer;
        if (this.#gate.defers && (call.is_deferred || canDefer)) {
          const isUnasked = decision !== null && isApprovedUnasked(decision);
          return { kind: "undecided", call, isApproved: isUnasked || call.is_paused };
        }
        if (call.is_paused && !this.#gate.waits && !this.#gate.defers) {
          return { kind: "undecided", call, isApproved: true };
        }
        if (call.is_paused && this.#waiting.reason instanceof TimeoutError) {
          await this.#letLapse(call);
          return heldUp(call);
        }
        const ran =
          call.status === "approved" && !call.is_paused && (await this.#begin(call, request));
        if (ran) return { kind: "done", result: ran.result, decision };
      }
    } catch (error) {
      if (call?.is_paused) await this.#letLapse(call);
      throw error;
    }
    throw new Error("Changes never end.");
  }

  async #begin(call: Call, request: WireRequest | undefined) {
    const { invocation } = this;
    const args = !request
      ? this.#args
      : await approvedArguments(this.#transport, this.#args, request).catch((error) => {
          throw error instanceof InvalidAnswer ? new CannotRun(request.id, error.message) : error;
        });
    if (await this.#gate.hasOtherFiles(args, request)) {
      // The next read of the call finds the refusal, as a repeat would.
      return runOnce(this.core, call, failing(call, OTHER_FILES), this.#aborted).catch((error) => {
        if (!(error instanceof CallFailed)) throw error;
        return undefined;
      });
    }
    const work = {
      run: () => invocation.run(args.all(), args.given),
      onError: (error: unknown) => storedError(args, error),
      onResult: (result: unknown) =>
        call.key === null && !call.is_deferred
          ? { error: "Its result went to its caller, and was not stored." }
          : storedResult(args, result, invocation.pack),
    };
    return runOnce(this.core, call, work, this.#aborted);
  }

  async #ranBefore(call: Call, decision: Decision | null): Promise<Outcome> {
    const error = outdated(call);
    if (error) return { kind: "refused", error };
    checkDone(call);
    return { kind: "done", result: await (this.invocation.unpack ?? unpackResult)(call), decision };
  }

  /** A new policy has taken its approval back, or that has lapsed unused. */
  async #whyStopped({ id, is_asked }: Call): Promise<Decision> {
    const options = this.#patiently(this.#aborted);
    const request = is_asked ? await this.#transport.call("get_request", { id }, options) : null;
    const decision = request?.decision;
    return decision && !decision.approved ? toDecision(decision) : gaveUp(id, LAPSED);
  }

  /** Gives up a paused call that no later call or worker could run. One with a key stays approved. */
  async #letLapse({ id, key, is_deferred }: Call): Promise<void> {
    if (key !== null || is_deferred) return;
    const transport = this.#transport;
    await transport.cleanUp((options) => transport.call("release_key", { key: id, id }, options));
  }
}

function refused(action: string, decision: Decision): Outcome {
  return { kind: "refused", error: refusal(action, decision) };
}

function heldUp({ id, key, action }: Call): Outcome {
  if (key === null) return refused(action, gaveUp(id, PAUSED_TOO_LONG));
  const error = new ApprovalExpired(`${action} has not run yet. ${PAUSED}`, gaveUp(id, PAUSED));
  return { kind: "refused", error };
}
