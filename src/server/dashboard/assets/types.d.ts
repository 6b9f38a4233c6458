// What the server sends and takes, as `src/explain` serializes it. Only the type checker reads this file.

export type Attention = "Broken" | "Waiting" | "Busy" | "Fine";
export type SyncStatus = "Synced" | "OutOfSync" | "Unknown";
export type Health = "Healthy" | "Suspended" | "Progressing" | "Missing" | "Degraded" | "Unknown";
export type Phase = "Running" | "Terminating" | "Succeeded" | "Failed" | "Error";
export type State = "Pending" | "Running" | "Done" | "Skipped" | "Failed";
export type Action = "Hook" | "Create" | "Update" | "Recreate" | "Unchanged" | "Prune" | "Keep" | "Hold";
export type ObjectAction = "restart" | "runNow" | "refresh" | "deletePod";

export interface Session {
  user: string;
  readOnly: boolean;
  /** The user's roles cover only some apps, or none. */
  restricted: boolean;
  anonymous: boolean;
  canLogOut: boolean;
  version: string;
  namespace: string;
}

export interface ObjectRef {
  group: string;
  kind: string;
  namespace: string;
  name: string;
}

/** An object that a delete would take. */
export interface Loss extends ObjectRef {
  cluster?: string;
  data?: string;
  through?: string;
}

/** What the user may do with an app. */
export interface Abilities {
  refresh: boolean;
  sync: boolean;
  logs: boolean;
  restart: boolean;
}

export interface Summary {
  may: Abilities;
  namespace: string;
  name: string;
  project: string;
  sync: SyncStatus;
  health: Health;
  phase: Phase | null;
  attention: Attention;
  note: string;
  automated: boolean;
  deleting: boolean;
  repoUrl: string;
  path: string;
  targetRevision: string;
  revision: string;
  destination: string;
  destinationNamespace: string;
  resources: number;
  urls: string[];
  syncedAt: string | null;
  version: string;
  /** It changes whenever the diff could have. */
  stamp: string;
  pause: { reason: string; by: string; at: string; until?: string | null } | null;
  skipped: boolean;
  rollback: { to: number; by: string; at: string; automatic?: boolean } | null;
  set: string | null;
  labels: Record<string, string>;
  deployed: Deployed[];
}

/** What runs, of one source. */
export interface Deployed {
  repoUrl: string;
  path: string;
  revision: string;
}

export interface SetSummary {
  namespace: string;
  name: string;
  attention: Attention;
  note: string;
  apps: string[];
  awaitingApproval: Loss[];
  conditions: Condition[];
  version: string;
}

export interface Liveness {
  state: "live" | "starting" | "unreachable" | "stalled";
  since: string | null;
  message: string;
}

export interface Changes {
  reset: boolean;
  put: Summary[];
  gone: string[];
}

export interface Source {
  repoUrl: string;
  path: string;
  chart: string;
  targetRevision: string;
}

export interface Condition {
  type: string;
  /** Only a set's conditions have one. */
  status?: string;
  message: string;
}

/** By repository: the address to which a commit's hash is added. */
export type CommitUrls = Record<string, string>;

export interface Detail {
  commitUrls: CommitUrls;
  may: Abilities;
  summary: Summary;
  conditions: Condition[];
  timeline: Timeline | null;
  awaitingApproval: Loss[];
  sources: Source[];
  prunes: boolean;
  images: string[];
  /** By "group/Kind". */
  actions: Record<string, ObjectAction[]>;
  parents: { namespace: string; name: string }[];
}

export interface Why {
  cause: string;
  summary: string;
  evidence: { object: ObjectRef | null; text: string; lines: string[] }[];
  next: { text: string; command: string | null; action?: Advice | null }[];
}

export interface Advice {
  verb:
    | ("sync" | "syncPrune" | "refresh" | "hardRefresh" | "approve" | "terminate" | "resume" | "rollback" | "restart")
    | ("journal" | "diff" | "logs" | "why");
  namespace: string;
  /** An app's name, or "appset/NAME". */
  app: string;
  object: ObjectRef | null;
}

export interface TreeNode {
  /** Those that the user may take. */
  actions: ObjectAction[];
  object: ObjectRef;
  parent: number | null;
  sync: SyncStatus | null;
  health: Health | null;
  message: string;
  hook: boolean;
  wave: number;
  prune: boolean;
  info: string;
  containers: string[];
}

export interface Timeline {
  phase: Phase;
  message: string;
  startedAt: string;
  finishedAt: string | null;
  retryAt: string | null;
  retryCount: number;
  by: string;
  dryRun: boolean;
  revisions: string[];
  stages: Stage[];
}

export interface Stage {
  phase: string;
  wave: number | null;
  state: State;
  items: { object: ObjectRef; hook: boolean; prune: boolean; unchanged: boolean; state: State; message: string }[];
}

export interface Wish {
  revisions?: string[];
  historyId?: number;
  resources?: ObjectRef[];
  prune?: boolean;
  manual?: boolean;
}

export interface Preview {
  digest: string;
  revisions: string[];
  diffs: ObjectDiff[];
  steps: Step[];
  deletions: Loss[];
  hold: string | null;
  warnings: string[];
}

export interface ObjectDiff {
  object: ObjectRef;
  change: "Create" | "Update" | "Prune";
  fields: { pointer: string; live: unknown; desired: unknown; manager: string | null }[];
  patch: string;
  note: string | null;
}

export interface Step {
  phase: string;
  wave: number;
  object: ObjectRef;
  action: Action;
  note: string | null;
}

export interface Manifests {
  live: string | null;
  desired: string | null;
}

export interface ClusterEvent {
  object: ObjectRef;
  warning: boolean;
  reason: string;
  message: string;
  count: number;
  at: string | null;
}

export interface HistoryEntry {
  id: number;
  deployedAt: string;
  revisions: string[];
  by: string;
  commit: { subject: string; author: string; at: string | null } | null;
  sources: Deployed[];
  running: boolean;
}

export interface JournalEntry {
  id: string;
  at: string;
  kind: "Sync" | "Heal" | "Rollback" | "Pause" | "Resume" | "Approval" | "Action";
  by: string;
  revisions: string[];
  outcome: Phase | null;
  note: string;
  changes: ObjectChange[];
  more: number;
}

export interface ObjectChange {
  object: ObjectRef;
  change: "Create" | "Update" | "Delete";
  fields: { pointer: string; old: unknown; new: unknown; manager: string | null }[];
  /** How many fields are left out. */
  more: number;
  undo: string | null;
}

export interface OpenPull {
  repository: string;
  number: number;
  title: string;
  author: string;
  url: string;
  head: string;
  state: "Waiting" | "Passed" | "Failed" | "Skipped" | "Error";
  summary: string;
  hasPlan: boolean;
}

export interface PullPlan {
  headline: string;
  needsCheck: boolean;
  tally: string;
  losses: Loss[];
  apps: AppPlan[];
}

export interface AppPlan extends Omit<Preview, "digest"> {
  kind: "Application" | "ApplicationSet";
  namespace: string;
  name: string;
  change: "New" | "Changed" | "Removed" | "Unchanged" | "Failed";
  parent: string | null;
  error: string | null;
  versions: { source: string; from: string; to: string }[];
  /** It is removed from Git and would not be pruned. `deletions` are then what a prune would take. */
  stays: boolean;
  held: Loss[];
  refusals: { object: ObjectRef; reason: string }[];
  unchecked: { object: ObjectRef; reason: string }[];
  images: { object: ObjectRef; container: string; from: string; to: string }[];
  restarts: ObjectRef[];
  moves: { object: ObjectRef; to: string }[];
}
