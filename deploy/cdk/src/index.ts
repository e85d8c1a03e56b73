export { Driftless, type DriftlessProps, type Worker } from "./driftless";
export type { Architecture, StackSettings } from "./parameters";
export type { SitesProps } from "./sites";
