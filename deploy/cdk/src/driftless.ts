import { join, resolve } from "node:path";
import { Stack, Validations } from "aws-cdk-lib";
import { type ITable, Table } from "aws-cdk-lib/aws-dynamodb";
import type { ISecurityGroup } from "aws-cdk-lib/aws-ec2";
import { Role } from "aws-cdk-lib/aws-iam";
import { type IFunction, Function as LambdaFunction } from "aws-cdk-lib/aws-lambda";
import type { CfnFunction } from "aws-cdk-lib/aws-sam";
import { type ITopic, Topic } from "aws-cdk-lib/aws-sns";
import { type IQueue, Queue } from "aws-cdk-lib/aws-sqs";
import { CfnInclude } from "aws-cdk-lib/cloudformation-include";
import { Construct } from "constructs";
import {
  binaryPath,
  FUNCTIONS,
  type FunctionName,
  findBinaries,
  isFile,
  PACKAGE_ROOT,
} from "./binaries";
import { codeAsset } from "./code";
import { settleConditions } from "./conditions";
import { type Architecture, parameterValues, type StackSettings } from "./parameters";
import { renderPolicy, uncheckedPolicy } from "./policy";
import { resolveSites, type SitesProps } from "./sites";

export interface DriftlessProps extends StackSettings {
  /** The policy file, relative to the directory that the app runs in. */
  readonly policy: string;
  /**
   * Adds the function that holds the policy's BIG-IP devices and OpenStack clouds to it.
   * @default no such function
   */
  readonly sites?: SitesProps;
  /**
   * A directory that holds `driftless-dns`, `-network`, `-rds`, `-sites` and `-sweep`.
   * @default DRIFTLESS_BINARIES, or else the binaries in this package
   */
  readonly binaries?: string;
  /**
   * The `driftless` command that checks the policy.
   * @default DRIFTLESS_CLI, or else the one among the binaries, or else the one on PATH
   */
  readonly cli?: string;
  /**
   * Whether to check the policy at synthesis. Unchecked, a bad one fails in the functions.
   * @default true
   */
  readonly validatePolicy?: boolean;
}

/** A function and its queues. */
export interface Worker {
  readonly function: IFunction;
  readonly queue: IQueue;
  readonly deadLetterQueue: IQueue;
}

/** Keeps Route 53, network ACLs, security groups and RDS to one policy. One fits in a stack. */
export class Driftless extends Construct {
  /** Every resource of the SAM template, by its logical id. */
  readonly template: CfnInclude;
  /** Where notifications go. */
  readonly topic: ITopic;
  /** The ledger. */
  readonly table: ITable;
  readonly dns: Worker;
  readonly network: Worker;
  readonly rds: Worker;
  readonly sweep: Worker;
  /** Only with the `sites` prop. */
  readonly sites?: Worker;

  constructor(scope: Construct, id: string, props: DriftlessProps) {
    super(scope, id);
    this.refuseSecondInStack();

    const templateFile = join(PACKAGE_ROOT, "build", "template.yaml");
    if (props.sites && props.readOnly) {
      throw new Error(
        "IAM cannot keep a function from writing to a site. Leave out `readOnly` or `sites`.",
      );
    }
    const { settings, securityGroups } = resolveSites(this, props.sites);
    const parameters = parameterValues(templateFile, { ...props, sites: undefined, ...settings });
    const file = resolve(props.policy);
    if (!isFile(file)) {
      throw new Error(`There is no policy at ${file}. Write one there, or correct \`policy\`.`);
    }
    const binaries = findBinaries(props.binaries, parameters.Architecture as Architecture);
    const policy =
      props.validatePolicy === false
        ? uncheckedPolicy(file)
        : renderPolicy(file, props.cli, binaries);

    // Logical ids are kept, because the command line reads the stack's outputs by name.
    this.template = new CfnInclude(this, "Template", {
      templateFile,
      parameters,
      preserveLogicalIds: true,
    });
    settleConditions(this.template, parameters);
    this.dropArchitectureCheck();
    this.acknowledgeConstantConditions();
    this.topic = Topic.fromTopicArn(this, "Topic", this.template.getResource("Topic").ref);
    this.table = Table.fromTableName(this, "Ledger", this.template.getResource("Ledger").ref);
    this.dns = this.worker("dns", binaries, policy);
    this.network = this.worker("network", binaries, policy);
    this.rds = this.worker("rds", binaries, policy);
    this.sweep = this.worker("sweep", binaries, policy);
    if (props.sites) {
      this.sites = this.worker("sites", binaries, policy, securityGroups[0]);
    } else {
      // The transform wants code even for a function that is not created. This uploads none.
      this.setCode("Sites", this.function("Sweep").codeUri);
    }
  }

  private refuseSecondInStack(): void {
    const stack = Stack.of(this);
    const other = stack.node
      .findAll()
      .find((each) => each instanceof Driftless && each !== this && Stack.of(each) === stack);
    if (other) {
      throw new Error(`This stack already has ${other.node.path}. Give each its own stack.`);
    }
  }

  // It guards `sam deploy`. Here, `findBinaries` has read the binaries themselves.
  private dropArchitectureCheck(): void {
    const check = this.template.getResource("BuiltArchitecture");
    for (const name of FUNCTIONS) {
      this.function(prefixOf(name)).node.removeDependency(check);
    }
    check.node.scope?.node.tryRemoveChild(check.node.id);
  }

  // The CDK reports conditions against the stack, so those two cannot be acknowledged lower.
  private acknowledgeConstantConditions(): void {
    const reason = "Driftless writes its props into the template's conditions.";
    const rule = (code: string) => ({ id: `CloudFormation-Validate::${code}`, reason });
    Validations.of(Stack.of(this)).acknowledge(rule("W8003"), rule("W9053"));
    Validations.of(this).acknowledge(rule("W1028"), rule("W2503"));
  }

  private worker(
    name: FunctionName,
    binaries: string,
    policy: Buffer,
    securityGroup?: ISecurityGroup,
  ): Worker {
    const prefix = prefixOf(name);
    const code = codeAsset(this, `${prefix}Code`, binaryPath(binaries, name), policy);
    this.setCode(prefix, { bucket: code.s3BucketName, key: code.s3ObjectKey });

    const role = `${prefix}Role`;
    return {
      function: LambdaFunction.fromFunctionAttributes(this, `${prefix}Function`, {
        functionArn: this.arn(`${prefix}Function`),
        role: Role.fromRoleName(this, role, this.template.getResource(role).ref),
        sameEnvironment: true,
        securityGroup,
      }),
      queue: this.queue(`${prefix}Queue`),
      deadLetterQueue: this.queue(`${prefix}DeadLetterQueue`),
    };
  }

  private setCode(prefix: string, code: CfnFunction["codeUri"]): void {
    const resource = this.function(prefix);
    resource.codeUri = code;
    resource.cfnOptions.metadata = undefined; // It tells `sam build` how to compile.
  }

  private function(prefix: string): CfnFunction {
    return this.template.getResource(`${prefix}Function`) as CfnFunction;
  }

  private queue(id: string): IQueue {
    const resource = this.template.getResource(id);
    return Queue.fromQueueAttributes(this, id, {
      queueArn: this.arn(id),
      queueUrl: resource.ref,
      queueName: resource.getAtt("QueueName").toString(),
    });
  }

  private arn(id: string): string {
    return this.template.getResource(id).getAtt("Arn").toString();
  }
}

function prefixOf(name: FunctionName): string {
  return name.charAt(0).toUpperCase() + name.slice(1);
}
