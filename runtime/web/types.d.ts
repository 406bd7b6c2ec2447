// The types that the page's scripts name. The daemon's come from schemas.d.ts, which `make page-types` generates.

/** One stay on a view. `signal` aborts when the person leaves it, and `part` is what follows its name in the address. */
interface Visit {
  me: Me;
  signal: AbortSignal;
  part: string | undefined;
}

/** What a question is about. With no sources and no collection, that is the whole library. */
interface Scope {
  sources: string[];
  collection: string | null;
}

/** A file to add, with the folders that it came in, such as `Policies/2026`. */
interface Upload {
  file: File;
  folder: string;
}

/** What a new answer and a past one both have. */
type ShownAnswer = Pick<Answer, "id" | "answer" | "citations" | "closest" | "corrected"> &
  Omit<Schemas["AnswerDetails"], keyof Scope | "correction_id">;

type Schemas = import("./schemas.js").components["schemas"];

type Adapter = Schemas["AdapterInfo"];
type Adapters = Schemas["Adapters"];
type Answer = Schemas["Answer"];
type Citation = Schemas["Citation"];
type ClusterStatus = Omit<Schemas["Status"], "actors" | "run">;
type ClusterWorker = Schemas["Worker"];
type Collection = Schemas["Collection"];
type Correction = Schemas["Correction"];
type Example = Schemas["Example"];
type ExampleStatus = Schemas["ExampleStatus"];
type LibraryDocument = Schemas["Document"];
type Live = Schemas["Live"];
type Me = Schemas["Me"];
type PastAnswer = Schemas["PastAnswer"];
type PendingCorrection = Schemas["PendingCorrection"];
type Run = Schemas["Run"];
type RunDetail = Schemas["RunDetail"];
type RunReport = Schemas["RunReport"];
type Scores = Schemas["Scores"];
type OutcomeShares = Schemas["OutcomeShares"];
type SetAsideJob = Schemas["SetAsideJob"];
type Step = Pick<Schemas["Step"], "stage" | "step" | "loss">;
type Trouble = Schemas["FileProblem"] & Partial<Schemas["UnreadPage"]>;
