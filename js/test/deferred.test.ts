import assert from "node:assert/strict";
import { type TestContext, test } from "node:test";
import { ApprovalRejected, CallFailed, Pending, type Sayso } from "sayso";
import { z } from "zod";
import {
  admin,
  answer,
  behind,
  edit,
  eventually,
  newAgent,
  newKey,
  operate,
  warnings,
} from "./support/server.js";

const ARCHIVE = { action: "archive", to: "ana", defer: true } as const;
const echo = async <T>(args: T) => args;

/** A client that stands for one process of the agent with this key. */
function started(t: TestContext, key = newKey()): Sayso {
  const human = newAgent(key);
  t.after(() => human.close());
  return human;
}

async function leftBehind(key: string, options: object, args: object): Promise<Pending> {
  const human = newAgent(key);
  const pending = await human.needsApproval(() => assert.fail("It ran."), {
    ...ARCHIVE,
    ...options,
  })(...([args] as never as []));
  await human.close();
  return pending;
}

test("a deferred call returns at once, and runs by itself when it is approved", async (t) => {
  const human = started(t);
  const run = t.mock.fn(async (args: { project: string }) => `Archived ${args.project}`);
  const pending = await human.needsApproval(run, ARCHIVE)({ project: "apollo" });
  assert(pending instanceof Pending);
  assert.match(JSON.stringify(pending), /^"archive has not run yet. It is waiting/);
  await answer(human);
  await eventually(() => run.mock.callCount());
  const result: string = await human.result(pending);
  assert.equal(result, "Archived apollo");
});

test("it returns a Pending even if it has run by then", async (t) => {
  const key = newKey();
  const options = { ...ARCHIVE, key: () => "once" };
  const run = t.mock.fn(async () => "Archived");
  const worker = started(t, key);
  worker.needsApproval(run, options);
  const human = behind(async (route, send) => {
    const reply = await send();
    if (route === "POST /v1/calls" && !run.mock.callCount()) {
      await answer(worker);
      await worker.result((await worker.list())[0]!.id);
    }
    return reply;
  }, key);
  t.after(() => human.close());
  const archive = human.needsApproval(run, options);
  assert((await archive()) instanceof Pending);
  assert.deepEqual([await archive(), run.mock.callCount()], ["Archived", 1]);
});

test("it returns a Pending even if it is rejected by then", async (t) => {
  const human = behind(async (route, send) => {
    const reply = await send();
    if (route === "POST /v1/calls") await answer(human, { answer: "reject" });
    return reply;
  });
  t.after(() => human.close());
  const pending = await human.needsApproval(echo, ARCHIVE)({ project: "a" });
  assert(pending instanceof Pending && !pending.isApproved);
  await assert.rejects(human.result(pending), ApprovalRejected);
});

test("a covered call does not say that it waits for a person", async (t) => {
  const human = started(t);
  const archive = human.needsApproval(echo, { ...ARCHIVE, standing: true });
  const { id } = (await archive({ project: "a" })) as Pending;
  await admin.decide(id, { answer: "approve", by: "ana", standing: { uses: 1 } });
  const later = (await archive({ project: "a" })) as Pending;
  assert.match(`${later}`, /It is approved/);
  assert.deepEqual(await human.result(later), { project: "a" });
});

test("after a restart, one of two workers checks the edit and runs the call", async (t) => {
  const key = newKey();
  const schema = z.object({
    days: z.number().transform((days) => days * 24),
    at: z.date(),
    why: z.string().min(2),
  });
  const options = { ...ARCHIVE, schema, editable: true };
  const { id } = await leftBehind(key, options, {
    days: 2,
    at: new Date(7),
    why: "old",
    password: "stripped",
  });
  assert(!JSON.stringify(await operate("GET", `/v1/requests/${id}`)).includes("stripped"));
  const run = t.mock.fn(echo);
  const workers = [started(t, key), started(t, key)];
  const serving = workers.map((worker) => worker.needsApproval(run, options) && worker.serve());
  const reader = started(t, key);
  await edit(reader, { why: "done" });
  assert.deepEqual(await reader.result(id), { days: 48, at: new Date(7), why: "done" });
  await Promise.all([...workers.map((worker) => worker.close()), ...serving]);
  assert.equal(run.mock.callCount(), 1);
});

test("result throws a refusal, a failure or a timeout", async (t) => {
  const human = started(t);
  const archive = human.needsApproval(() => Promise.reject(new Error("Disk full")), ARCHIVE);
  const [first, second] = [await archive(), await archive()];
  await assert.rejects(human.result(first, { timeout: 0.05 }), /has not ended yet/);
  await answer(human, { answer: "reject" });
  await assert.rejects(human.result(first), ApprovalRejected);
  await answer(human);
  await assert.rejects(human.result(second), /failed, and does not run twice. Error: Disk full/);
});

test("a stored call that does not fit today's schema fails, and does not run", async (t) => {
  const key = newKey();
  const pending = await leftBehind(key, {}, { project: 7 });
  const human = started(t, key);
  human.needsApproval(() => assert.fail("It ran."), {
    ...ARCHIVE,
    schema: z.object({ project: z.string() }),
  });
  await answer(human);
  await assert.rejects(
    human.result(pending),
    (error) => error instanceof CallFailed && /do not fit/.test(error.message),
  );
});

test("an approval on other terms is not used", async (t) => {
  const key = newKey();
  const { id } = await leftBehind(key, {}, { project: "apollo" });
  const human = started(t, key);
  human.needsApproval(echo, { ...ARCHIVE, to: "cfo" });
  await answer(human);
  void human.serve();
  await eventually(() =>
    warnings.some((one) => one.includes(`Call ${id} of archive was made with another`)),
  );
  assert.equal((await operate("GET", `/v1/calls/${id}`)).status, "approved");
});

test("a call that the agent lets through runs at once, unless the agent is paused", async (t) => {
  const human = started(t);
  const archive = human.needsApproval(echo, { ...ARCHIVE, autoApprove: true });
  assert.deepEqual(await archive({ project: "a" }), { project: "a" });
  const { agent } = (await human.list())[0]!;
  await operate("POST", "/v1/admin/pause", { agent });
  const pending = await archive({ project: "b" });
  assert(pending instanceof Pending && pending.isApproved);
  await operate("POST", "/v1/admin/unpause", { agent });
  assert.deepEqual(await human.result(pending), { project: "b" });
});

test("close waits for a call that has begun", async (t) => {
  const key = newKey();
  const human = started(t, key);
  let finish: ((result: string) => void) | undefined;
  const run = () =>
    new Promise<string>((resolve) => {
      finish = resolve;
    });
  const pending = (await human.needsApproval(run, ARCHIVE)()) as Pending;
  void human.serve();
  await answer(human);
  setTimeout(await eventually(() => finish), 50, "late");
  await human.close();
  assert.equal((await operate("GET", `/v1/calls/${pending.id}`)).result, "late");
});

test("what a worker could not run is refused", async (t) => {
  const human = started(t);
  const archive = human.needsApproval(echo<{ token: string }>, { ...ARCHIVE, hide: ["token"] });
  await assert.rejects(archive({ token: "x" }), /cannot be deferred: token is hidden/);
  assert.throws(() => human.needsApproval(echo, ARCHIVE), /Two deferred functions/);
});
