// What the page reads of the daemon's replies; /openapi.json has the rest.

interface Me {
  name: string | null;
  role: "admin" | "reader";
  collections: string[];
  keys: boolean;
}

/** One stay on a view. `signal` aborts when the person leaves it, and `part` is what follows its name in the address. */
interface Visit {
  me: Me;
  signal: AbortSignal;
  part: string | undefined;
}

interface Citation {
  source: string;
  place: string | null;
  date: string | null;
  quote: string;
  title?: string;
  passage?: string;
  weight?: number | null;
  figure?: string | null;
}

interface Answer {
  id: string;
  answer: string;
  refused: boolean;
  citations: Citation[];
  unsupported: string[];
  corrected: boolean;
  partial: boolean;
  truncated: boolean;
  images_read: number;
}

type AnswerPart = { text?: string; answer?: Answer };

type Rating = "up" | "down" | null;

interface PastAnswer {
  id: string;
  question: string;
  answer: string;
  citations: Citation[];
  asked_at: number;
  asker: string | null;
  rating: Rating;
}

interface LibraryDocument {
  source: string;
  chunks: number;
  collection: string;
  uploaded: boolean;
}

interface Trouble {
  path: string;
  page?: number | null;
  reason: string;
}

interface Library {
  documents: LibraryDocument[];
  failed: Trouble[];
  unread: Trouble[];
  set_aside: Trouble[];
}

interface Notes {
  notes?: string[];
}

interface Changes {
  added: number;
  updated: number;
  removed: number;
}

interface Collection {
  name: string;
  documents: number;
  training: boolean;
}

interface Correction {
  id: string;
  set_aside: boolean;
  question: string;
  answer: string;
  flagged: boolean;
}

interface PendingCorrection {
  id: number;
  question: string;
  answer: string;
  correction: string;
  asker: string | null;
}

type ExampleStatus = "doubtful" | "accepted" | "rejected";

interface Example {
  id: number;
  question: string;
  answer: string;
  source: string;
  quote: string;
  quality: number;
  status: ExampleStatus;
  review: string | null;
}

type Examples = Record<ExampleStatus, number> & { examples: Example[] };

interface Live {
  task: string;
  done: number | null;
  step: number | null;
  loss: number | null;
  seconds_left: number | null;
  notes: string[];
}

interface Scores {
  count: number;
  f1: number;
  exact_match: number;
  contains: number;
  refusal_rate: number;
}

interface RunReport {
  adapter: string | null;
  promoted: boolean;
  reason: string;
  before: Scores;
  after: Scores;
  stages: { name: string; kept: boolean; seconds: number; note: string | null }[];
}

interface Run {
  id: string;
  status: "running" | "paused" | "finished" | "failed" | "abandoned";
  stage: string;
  started_at: number;
  report: RunReport | null;
  error: string | null;
}

interface Step {
  stage: string;
  step: number;
  loss: number;
}

interface RunDetail extends Run {
  steps: Step[];
  samples: { question: string; expected: string[]; before: string; after: string }[];
}

type WorkerRole = "generator" | "trainer" | "writer" | "embedder";

interface ClusterWorker {
  name: string;
  roles: WorkerRole[];
  device: string;
  state: "ready" | "preparing" | "refused" | "failing";
  reason: string | null;
  jobs: number;
}

interface SetAsideJob {
  role: WorkerRole;
  workers: string[];
  reason: string;
  at: number;
}

interface ClusterStatus {
  cluster: string | null;
  cluster_error: string | null;
  workers: ClusterWorker[];
  set_aside: SetAsideJob[];
}

interface Adapter {
  id: string;
  parent: string | null;
  promoted: boolean;
  reason: string;
  base: string;
  retired: boolean;
  retired_because: string | null;
  removed_sources: string[];
}

interface Adapters {
  active: string | null;
  active_for_images: string | null;
  adapters: Adapter[];
}
