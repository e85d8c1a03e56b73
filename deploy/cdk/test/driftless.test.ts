import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { readdirSync, readFileSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { CfnResource, type Stack } from "aws-cdk-lib";
import { SecurityGroup, SubnetType, Vpc } from "aws-cdk-lib/aws-ec2";
import { Key } from "aws-cdk-lib/aws-kms";
import { Secret } from "aws-cdk-lib/aws-secretsmanager";
import { Driftless, type SitesProps, type StackSettings } from "../src";
import { FUNCTIONS, PACKAGE_ROOT } from "../src/binaries";
import { PARAMETERS, type Settings } from "../src/parameters";
import {
  ARM64,
  binaries,
  CLI,
  create,
  EXAMPLE,
  POLICY,
  scratch,
  withEnvironment,
  X86_64,
} from "./fixtures";
import { normalise, samTemplate } from "./template";

const EVERY_SETTING: Required<StackSettings> = {
  architecture: "arm64",
  notificationEmail: "ops@corp.example",
  rdsMonitoringRoleArn: "arn:aws:iam::111111111111:role/monitoring",
  sweepSchedule: "rate(1 hour)",
  sweepAlarmHours: 3,
  monitoring: "essential",
  functionMemoryMb: 1024,
  organizationId: "o-abcdefghij",
  spokeAccounts: ["222222222222", "333333333333"],
  spokeRoleName: "spoke",
  dnsZoneIds: ["Z1111111111111", "Z2222222222222"],
  readOnly: true,
  createTrail: true,
  logRetentionDays: 7,
};

function policyFile(text: string): string {
  const path = join(scratch(), "policy.yaml");
  writeFileSync(path, text);
  return path;
}

function assertAgreesWithTemplate(
  settings: Settings,
  machine: number,
  sites?: (stack: Stack) => SitesProps,
): void {
  const sam = samTemplate();
  const cdk = create((stack) => ({
    ...settings,
    sites: sites?.(stack),
    binaries: binaries(machine),
  })).synth();
  const values: Record<string, unknown> = {};
  for (const [prop, name] of Object.entries(PARAMETERS)) {
    const text = String(settings[prop as keyof Settings] ?? sam.Parameters[name].Default);
    values[name] = sam.Parameters[name].Type === "CommaDelimitedList" ? text.split(",") : text;
  }
  for (const id of Object.keys(sam.Resources)) {
    if (sam.Resources[id].Type !== "AWS::Serverless::Function") continue;
    const code = cdk.Resources[id].Properties.CodeUri;
    assert.match(code.Key, /^[0-9a-f]{64}\.zip$/);
    sam.Resources[id].Properties.CodeUri = code;
    delete sam.Resources[id].Metadata;
    delete sam.Resources[id].DependsOn;
  }
  delete sam.Resources.BuiltArchitecture;
  for (const resource of Object.values<{ DependsOn?: unknown }>(sam.Resources)) {
    if (resource.DependsOn) resource.DependsOn = [resource.DependsOn].flat().sort();
  }
  delete cdk.Rules.CheckBootstrapVersion;
  for (const section of ["Transform", "Globals", "Rules", "Conditions", "Resources", "Outputs"]) {
    assert.deepEqual(normalise(cdk[section], {}), normalise(sam[section], values));
  }
  assert.deepEqual(Object.keys(cdk.Parameters), ["BootstrapVersion"]);
}

test("every parameter of the template has a prop", () => {
  assert.deepEqual(Object.values(PARAMETERS).sort(), Object.keys(samTemplate().Parameters).sort());
});

test("by default the stack is the template, but for its code", () => {
  assertAgreesWithTemplate({}, X86_64);
});

test("with every prop set the stack is the template with those parameters", () => {
  assertAgreesWithTemplate(EVERY_SETTING, ARM64);
});

test("with sites the stack is the template with their parameters", () => {
  const secret = "arn:aws:secretsmanager:us-east-1:111111111111:secret:lb-AbC123";
  const key = "arn:aws:kms:us-east-1:111111111111:key/1234";
  const settings = {
    sites: true,
    "sites.secrets": [secret],
    "sites.secrets[].encryptionKey": [key],
    "sites.vpcSubnets": ["subnet-1", "subnet-2"],
    "sites.securityGroups": ["sg-1"],
  };
  assertAgreesWithTemplate(settings, X86_64, (stack) => ({
    secrets: [
      Secret.fromSecretAttributes(stack, "Secret", {
        secretCompleteArn: secret,
        encryptionKey: Key.fromKeyArn(stack, "Key", key),
      }),
    ],
    vpc: Vpc.fromVpcAttributes(stack, "Vpc", {
      vpcId: "vpc-1",
      availabilityZones: ["a", "b"],
      privateSubnetIds: settings["sites.vpcSubnets"],
      privateSubnetRouteTableIds: ["rtb-1", "rtb-2"],
    }),
    securityGroups: [SecurityGroup.fromSecurityGroupId(stack, "Group", "sg-1")],
  }));
});

test("the app's own VPC and secrets reach the function, but no condition or rule", () => {
  const { stack, driftless, synth } = create((stack) => ({
    sites: {
      vpc: new Vpc(stack, "Vpc"),
      secrets: [
        new Secret(stack, "Lb", { encryptionKey: new Key(stack, "Key") }),
        Secret.fromSecretNameV2(stack, "Lab", "lab"),
      ],
    },
  }));
  const { Conditions, Rules, Resources } = synth();
  delete Rules.CheckBootstrapVersion;

  assert.doesNotMatch(JSON.stringify([Conditions, Rules]), /"Ref"|GetAtt/);
  for (const name of ["HasSiteSecrets", "HasSiteKeys", "HasSiteSubnets"]) {
    assert.deepEqual(Conditions[name], { "Fn::Equals": ["", ""] });
  }
  const [, placement] = Resources.SitesFunction.Properties.VpcConfig["Fn::If"];
  const groups = driftless.sites?.function.connections.securityGroups ?? [];
  assert.match(JSON.stringify(placement.SubnetIds), /^\[{"Ref":"VpcPrivateSubnet1/);
  assert.deepEqual(placement.SecurityGroupIds, [stack.resolve(groups[0]?.securityGroupId)]);
  assert.match(JSON.stringify(Resources.SitesRole), /"Ref":"Lb.*:secret:lab-\?{6}.*GetAtt":\["Key/);
});

test("a prop that names another resource reaches no condition or rule", () => {
  const { synth } = create((stack) => {
    const late = new CfnResource(stack, "Late", { type: "AWS::Route53::HostedZone" }).ref;
    return {
      dnsZoneIds: [late, "Z1"],
      spokeAccounts: [late],
      organizationId: late,
      notificationEmail: late,
      rdsMonitoringRoleArn: late,
    };
  });
  const { Conditions, Rules, Resources } = synth();
  delete Rules.CheckBootstrapVersion;

  assert.doesNotMatch(JSON.stringify([Conditions, Rules]), /"Ref"|GetAtt/);
  assert.deepEqual(Conditions.HasZoneIds, { "Fn::Equals": ["", ""] });
  assert.match(JSON.stringify(Resources.DnsRole), /hostedzone\/",\[{"Ref":"Late"},"Z1"\]/);
});

test("without sites their code is not uploaded", () => {
  const { app, driftless, synth } = create();
  synth();
  assert.equal(driftless.sites, undefined);
  const assets = readdirSync(app.outdir).filter((name) => name.startsWith("asset."));
  assert.equal(assets.length, FUNCTIONS.length - 1);
});

test("sites that the stack cannot honour are refused", () => {
  assert.throws(() => create({ sites: {}, readOnly: true }), /Leave out `readOnly` or `sites`/);
  const vpcSubnets = { subnetType: SubnetType.PRIVATE_ISOLATED };
  assert.throws(() => create({ sites: { vpcSubnets } }), /need `sites.vpc`/);
  const inVpc = (sites: SitesProps) => () =>
    create((stack) => ({ sites: { vpc: new Vpc(stack, "Vpc"), ...sites } }));
  assert.throws(inVpc({ securityGroups: [] }), /`sites.securityGroups` is empty/);
  assert.throws(inVpc({ vpcSubnets: { subnets: [] } }), /selects no subnet/);
});

test("a prop is held to its parameter's constraints", () => {
  assert.throws(() => create({ sweepSchedule: "hourly" }), /`sweepSchedule` must be .*"hourly"/);
  assert.throws(() => create({ sweepAlarmHours: 0 }), /`sweepAlarmHours` must be at least 1/);
  assert.throws(() => create({ functionMemoryMb: 127 }), /`functionMemoryMb` must be at least 128/);
  assert.throws(() => create({ functionMemoryMb: 10241 }), /`functionMemoryMb` must be at most/);
  assert.throws(() => create({ functionMemoryMb: 256.5 }), /`functionMemoryMb` must be whole/);
  assert.throws(() => create({ logRetentionDays: 8 }), /`logRetentionDays` must be one of/);
  assert.throws(() => create({ spokeAccounts: ["222222222222", "22"] }), /`spokeAccounts` must/);
});

test("an empty list of zones is not taken to mean every zone", () => {
  assert.throws(() => create({ dnsZoneIds: [] }), /`dnsZoneIds` is empty/);
  assert.throws(() => create({ dnsZoneIds: [""] }), /`dnsZoneIds` has an empty item/);
});

test("each function gets its own binary and the policy, in modes that Lambda can use", () => {
  const { app, synth } = create({ sites: {} });
  const { Resources } = synth();
  for (const name of FUNCTIONS) {
    const id = `${name.charAt(0).toUpperCase()}${name.slice(1)}Function`;
    const hash = Resources[id].Properties.CodeUri.Key.replace(".zip", "");
    const file = (entry: string) => join(app.outdir, `asset.${hash}`, entry);
    assert.deepEqual(readdirSync(file(".")), ["bootstrap", "policy.yaml"]);
    assert.equal(readFileSync(file("bootstrap")).subarray(20).toString(), name);
    assert.deepEqual(readFileSync(file("policy.yaml")), readFileSync(POLICY));
    assert.equal(statSync(file("bootstrap")).mode & 0o777, 0o755);
    assert.equal(statSync(file("policy.yaml")).mode & 0o777, 0o644);
  }
});

test("a policy of several files is packed as one, and cannot be packed unchecked", () => {
  const policy = policyFile("version: 1\nowner: example\ninclude: [team.yaml]\n");
  const entry = "rds: [{name: kept, match: {all: true}, deletion_protection: true}]";
  writeFileSync(join(policy, "..", "team.yaml"), entry);
  const { app, synth } = create({ policy });
  const hash = synth().Resources.RdsFunction.Properties.CodeUri.Key.replace(".zip", "");
  const packed = readFileSync(join(app.outdir, `asset.${hash}`, "policy.yaml"), "utf8");
  assert.match(packed, /name: kept/);
  assert.doesNotMatch(packed, /include/);
  assert.throws(() => create({ policy, validatePolicy: false }), /includes other files/);
});

test("a second synthesis changes nothing, and a changed policy changes the code", () => {
  const first = create().synth();
  assert.deepEqual(create().synth(), first);
  const policy = policyFile(readFileSync(POLICY, "utf8").replace("report", "enforce"));
  assert.notDeepEqual(
    create({ policy }).synth().Resources.DnsFunction,
    first.Resources.DnsFunction,
  );
});

test("the topic, table, queues and functions are the template's", () => {
  const { stack, driftless } = create();
  const arn = (id: string) => ({ "Fn::GetAtt": [id, "Arn"] });
  assert.deepEqual(stack.resolve(driftless.topic.topicArn), { Ref: "Topic" });
  assert.deepEqual(stack.resolve(driftless.table.tableName), { Ref: "Ledger" });
  assert.deepEqual(stack.resolve(driftless.dns.function.functionArn), arn("DnsFunction"));
  assert.deepEqual(stack.resolve(driftless.network.queue.queueUrl), { Ref: "NetworkQueue" });
  assert.deepEqual(
    stack.resolve(driftless.rds.deadLetterQueue.queueArn),
    arn("RdsDeadLetterQueue"),
  );
});

test("a second construct in one stack is refused", () => {
  const { stack } = create();
  assert.throws(() => new Driftless(stack, "Other", { policy: POLICY }), /its own stack/);
});

test("missing binaries are reported with the way to get them", () => {
  assert.throws(() => create({ binaries: scratch() }), /no .*driftless-dns.*make dist/);
});

test("binaries come from the prop before the environment", () => {
  withEnvironment({ DRIFTLESS_BINARIES: binaries(ARM64) }, () => {
    assert.doesNotThrow(() => create());
    assert.throws(() => create({ binaries: undefined }), /built for arm64, but .* is x86_64/);
  });
});

test("one file that is no Linux binary is refused", () => {
  const directory = binaries();
  writeFileSync(join(directory, "driftless-sweep"), "");
  assert.throws(() => create({ binaries: directory }), /driftless-sweep is not a Linux binary/);
});

test("a missing policy is refused even unchecked", () => {
  assert.throws(() => create({ policy: "none.yaml", validatePolicy: false }), /no policy at/);
});

test("a bad policy fails with the command line's diagnostics", () => {
  const policy = policyFile("version: 1\nowner: example\nmode: enforec\n");
  assert.throws(() => create({ policy }), /did not accept[\s\S]*enforec/);
});

test("without a command line synthesis fails, unless validation is off", () => {
  withEnvironment({ DRIFTLESS_CLI: "", PATH: scratch() }, () => {
    assert.throws(() => create(), /validatePolicy: false/);
    assert.doesNotThrow(() => create({ validatePolicy: false }));
  });
});

test("a named command line that cannot run is not replaced by another", () => {
  assert.throws(() => create({ cli: join(scratch(), "driftless") }), /Cannot run/);
});

test("the command line among the binaries is used if it runs, or else the one on PATH", () => {
  const working = binaries();
  symlinkSync(CLI, join(working, "driftless"));
  withEnvironment({ DRIFTLESS_CLI: "", PATH: scratch() }, () => {
    assert.doesNotThrow(() => create({ binaries: working }));
  });
  const foreign = binaries();
  writeFileSync(join(foreign, "driftless"), "#!/bin/sh\nexit 126\n", { mode: 0o755 });
  withEnvironment({ DRIFTLESS_CLI: "", PATH: working }, () => {
    assert.doesNotThrow(() => create({ binaries: foreign }));
  });
});

test("the example app synthesises without a warning", () => {
  const outdir = scratch();
  const { app } = JSON.parse(readFileSync(join(EXAMPLE, "cdk.json"), "utf8"));
  const env = {
    ...process.env,
    CDK_OUTDIR: outdir,
    CDK_VALIDATION: "true",
    DRIFTLESS_BINARIES: binaries(),
  };
  const run = spawnSync("sh", ["-c", app], { cwd: EXAMPLE, env, encoding: "utf8" });
  assert.equal(run.status, 0, run.stderr);
  assert.doesNotMatch(run.stderr, /WARNING|ERROR/);
  const stack = JSON.parse(readFileSync(join(outdir, "driftless.template.json"), "utf8"));
  assert.deepEqual(stack.Outputs.LedgerTable, { Value: { Ref: "Ledger" } });
});

test("the lock file names no registry", () => {
  assert.doesNotMatch(readFileSync(join(PACKAGE_ROOT, "package-lock.json"), "utf8"), /"resolved"/);
});
