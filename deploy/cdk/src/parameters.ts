import { readFileSync } from "node:fs";
import { Token } from "aws-cdk-lib";
import { parse } from "yaml";

export type Architecture = "x86_64" | "arm64";

/** The template's parameters. One that is left out takes the template's default. */
export interface StackSettings {
  /** What the functions run on. The binaries must be built for it. */
  readonly architecture?: Architecture;
  /** An address that gets the notifications, once it has confirmed the subscription. */
  readonly notificationEmail?: string;
  /** The Enhanced Monitoring role, if the policy sets a nonzero `monitoring_interval`. */
  readonly rdsMonitoringRoleArn?: string;
  /** How often everything is checked, as an EventBridge schedule such as `rate(1 hour)`. */
  readonly sweepSchedule?: string;
  /** Whole hours without a sweep that raise an alarm: longer than `sweepSchedule`. */
  readonly sweepAlarmHours?: number;
  /** `essential` keeps only the alarms on failures, dead letters and a missing sweep. */
  readonly monitoring?: "full" | "essential";
  /** Each function's memory, in whole MB from 128 to 10,240. Lambda gives CPU in proportion. */
  readonly functionMemoryMb?: number;
  /** The organisation whose accounts may forward events to this stack. */
  readonly organizationId?: string;
  /** The accounts that may forward events to this stack. */
  readonly spokeAccounts?: readonly string[];
  /** The role that the functions assume in other accounts. */
  readonly spokeRoleName?: string;
  /** The only hosted zones that the DNS function may change. */
  readonly dnsZoneIds?: readonly string[];
  /** Grants no write permission on the governed resources. */
  readonly readOnly?: boolean;
  /** Creates a trail, for an account that has none. */
  readonly createTrail?: boolean;
  /** How long the functions' logs are kept: a period that CloudWatch Logs offers. */
  readonly logRetentionDays?: number;
}

/** What the `sites` prop comes to. Each is named after its path, for the sake of errors. */
export interface SiteSettings {
  readonly sites?: boolean;
  readonly "sites.secrets"?: readonly string[];
  readonly "sites.secrets[].encryptionKey"?: readonly string[];
  readonly "sites.vpcSubnets"?: readonly string[];
  readonly "sites.securityGroups"?: readonly string[];
}

export type Settings = StackSettings & SiteSettings;

/** The parameter that each prop sets. */
export const PARAMETERS: Record<keyof Settings, string> = {
  architecture: "Architecture",
  notificationEmail: "NotificationEmail",
  rdsMonitoringRoleArn: "RdsMonitoringRoleArn",
  sweepSchedule: "SweepSchedule",
  sweepAlarmHours: "SweepAlarmHours",
  monitoring: "Monitoring",
  functionMemoryMb: "FunctionMemoryMb",
  organizationId: "OrganizationId",
  spokeAccounts: "SpokeAccounts",
  spokeRoleName: "SpokeRoleName",
  dnsZoneIds: "DnsZoneIds",
  readOnly: "ReadOnly",
  createTrail: "CreateTrail",
  logRetentionDays: "LogRetentionDays",
  sites: "CreateSitesFunction",
  "sites.secrets": "SiteSecretArns",
  "sites.secrets[].encryptionKey": "SiteKeyArns",
  "sites.vpcSubnets": "SiteSubnetIds",
  "sites.securityGroups": "SiteSecurityGroupIds",
};

interface Declaration {
  readonly Type: string;
  readonly Default: string | number;
  readonly AllowedValues?: readonly (string | number)[];
  readonly AllowedPattern?: string;
  readonly ConstraintDescription?: string;
  readonly MinValue?: number;
  readonly MaxValue?: number;
}

export type Value = string | number | string[];

/**
 * A value for every parameter, to be written into the template. Were they left as parameters,
 * `cdk deploy` would keep the deployed values and ignore a changed prop.
 */
export function parameterValues(template: string, settings: Settings): Record<string, Value> {
  // Silent, because the parser warns of each `!Ref` in the sections that are not read here.
  const { Parameters } = parse(readFileSync(template, "utf8"), { logLevel: "silent" });
  return Object.fromEntries(
    Object.entries(PARAMETERS).map(([prop, name]) => {
      const declared: Declaration = Parameters[name];
      return [name, checked(prop, settings[prop as keyof Settings], declared)];
    }),
  );
}

function checked(prop: string, given: Settings[keyof Settings], declared: Declaration) {
  // An empty list would read as the default, which for zones is all of them.
  if (prop === "dnsZoneIds" && Array.isArray(given) && given.length === 0) {
    throw new Error("`dnsZoneIds` is empty. Name a zone, or leave it out to allow every zone.");
  }
  const value = given ?? declared.Default;
  if (Token.isUnresolved(value)) return value as Value;

  const text = String(value);
  const isList = declared.Type === "CommaDelimitedList";
  const items = isList ? text.split(",").map((item) => item.trim()) : [text];
  if (Array.isArray(given) && given.length > 0 && items.includes("")) {
    throw new Error(`\`${prop}\` has an empty item. Remove it.`);
  }
  for (const item of items) {
    const problem = Token.isUnresolved(item) ? undefined : violation(item, declared);
    if (problem) throw new Error(`\`${prop}\` ${problem}, but got ${JSON.stringify(item)}.`);
  }
  if (isList) return items;
  return declared.Type === "Number" ? Number(text) : text;
}

/** CloudFormation never sees these values as parameters, so its checks are made here. */
function violation(item: string, declared: Declaration): string | undefined {
  const { AllowedValues, AllowedPattern, MinValue, MaxValue } = declared;
  if (AllowedValues && !AllowedValues.map(String).includes(item)) {
    return `must be one of ${AllowedValues.join(", ")}`;
  }
  if (AllowedPattern && !new RegExp(`^(?:${AllowedPattern})$`).test(item)) {
    return declared.ConstraintDescription ?? `must match ${AllowedPattern}`;
  }
  if (MinValue !== undefined && !(Number(item) >= MinValue)) return `must be at least ${MinValue}`;
  if (MaxValue !== undefined && !(Number(item) <= MaxValue)) return `must be at most ${MaxValue}`;
  if (declared.Type === "Number" && !Number.isInteger(Number(item))) return "must be whole";
  return undefined;
}
