AWSTemplateFormatVersion: "2010-09-09"
Description: Connects one account and region to a Driftless hub.

# Deploy this to every account and region in the policy's `scopes`, with the same parameters, as
# a StackSet does. Tests hold its patterns and its role's actions to those of template.yaml.

Parameters:
  HubEventBusArn:
    Type: String
    AllowedPattern: arn:[a-z-]+:events:[a-z0-9-]+:\d{12}:event-bus/default
    ConstraintDescription: must be the hub's EventBusArn output
    Description: The hub's EventBusArn output.
  HubRoleArns:
    Type: CommaDelimitedList
    AllowedPattern: arn:[a-z-]+:iam::\d{12}:role/[\w+=.@/-]+
    ConstraintDescription: must be the hub's WorkerRoleArns output
    Description: The hub's WorkerRoleArns output. These roles may assume the spoke's.
  OperatorRoleArns:
    Type: CommaDelimitedList
    Default: ""
    AllowedPattern: (arn:[a-z-]+:iam::\d{12}:(role|user)/[\w+=,.@/*-]+)?
    ConstraintDescription: must be empty or ARNs of roles or users, in which * stands for any text
    Description: The roles or users in the hub's account that run the command line.
  RoleRegion:
    Type: String
    AllowedPattern: "[a-z]+(-[a-z]+)+-\\d+"
    ConstraintDescription: must be a region, such as us-east-1
    Description: Roles are global, so only the stack in this region creates the account's role.
  SpokeRoleName:
    Type: String
    Default: driftless-spoke
    AllowedPattern: "[\\w+=.@-]{1,40}"
    ConstraintDescription: must be a role name of at most 40 characters
    Description: The role that the hub assumes in other accounts. The same in hub and spokes.
  RdsMonitoringRoleName:
    Type: String
    Default: ""
    AllowedPattern: "[\\w+=,.@/-]*"
    ConstraintDescription: must be empty or the name of one role, with its path if it has one
    Description: The Enhanced Monitoring role, if the policy sets a nonzero monitoring_interval.
  DnsZoneIds:
    Type: CommaDelimitedList
    Default: ""
    AllowedPattern: "[A-Z0-9]{0,32}"
    ConstraintDescription: must be empty or hosted zone ids, without /hostedzone/
    Description: The only hosted zones that may be written, reverse zones included. Empty means all.
  ReadOnly:
    Type: String
    Default: "false"
    AllowedValues: ["true", "false"]
    Description: Grants no write on any governed resource. For a policy in report mode.

Conditions:
  InHubAccount: !Equals [!Ref AWS::AccountId, !Select [4, !Split [":", !Ref HubEventBusArn]]]
  InHubRegion: !Equals [!Ref AWS::Region, !Select [3, !Split [":", !Ref HubEventBusArn]]]
  # The hub already has the events of its own region, and uses its own roles in its own account.
  Forwards: !Not [!And [!Condition InHubAccount, !Condition InHubRegion]]
  HoldsRole: !And [!Not [!Condition InHubAccount], !Equals [!Ref AWS::Region, !Ref RoleRegion]]
  HasMonitoringRole: !Not [!Equals [!Ref RdsMonitoringRoleName, ""]]
  HasOperators: !Not [!Equals [!Join ["", !Ref OperatorRoleArns], ""]]
  HasZoneIds: !Not [!Equals [!Join ["", !Ref DnsZoneIds], ""]]
  MayWrite: !Equals [!Ref ReadOnly, "false"]

Resources:
  # ---- The role that the hub assumes -------------------------------------------------------------

  SpokeRole:
    Type: AWS::IAM::Role
    Condition: HoldsRole
    Properties:
      RoleName: !Ref SpokeRoleName
      # A read-only hub may assume the role only while this is true.
      Tags: [{Key: "driftless:read-only", Value: !Ref ReadOnly}]
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          # As principals, the roles would have to exist whenever this stack is updated.
          - Effect: Allow
            Principal: {AWS: !Select [4, !Split [":", !Ref HubEventBusArn]]}
            Action: sts:AssumeRole
            Condition:
              ArnEquals: {aws:PrincipalArn: !Ref HubRoleArns}
          - !If
            - HasOperators
            - Effect: Allow
              Principal: {AWS: !Select [4, !Split [":", !Ref HubEventBusArn]]}
              Action: sts:AssumeRole
              Condition:
                ArnLike: {aws:PrincipalArn: !Ref OperatorRoleArns}
            - !Ref AWS::NoValue
      Policies:
        - PolicyName: reads
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action:
                  - autoscaling:DescribeAutoScalingInstances
                  - ec2:DescribeInstances
                  - ec2:DescribeManagedPrefixLists
                  - ec2:DescribeNetworkAcls
                  - ec2:DescribeNetworkInterfaces
                  - ec2:DescribeSecurityGroupRules
                  - ec2:DescribeSecurityGroups
                  - ec2:DescribeSubnets
                  - ec2:DescribeVpcs
                  - ec2:GetManagedPrefixListEntries
                  - rds:DescribeDBClusterParameters
                  - rds:DescribeDBClusterSnapshotAttributes
                  - rds:DescribeDBClusterSnapshots
                  - rds:DescribeDBClusters
                  - rds:DescribeDBEngineVersions
                  - rds:DescribeDBInstances
                  - rds:DescribeDBParameters
                  - rds:DescribeDBSnapshotAttributes
                  - rds:DescribeDBSnapshots
                  - rds:DescribeDBSubnetGroups
                  - rds:DescribePendingMaintenanceActions
                  - route53:ListHostedZones
                  - route53:ListHostedZonesByVPC
                Resource: "*"
              - Effect: Allow
                Action: [route53:GetHostedZone, route53:ListResourceRecordSets]
                Resource: !Sub arn:${AWS::Partition}:route53:::hostedzone/*
        - !If
          - MayWrite
          - PolicyName: writes
            PolicyDocument:
              Version: "2012-10-17"
              Statement:
                - Effect: Allow
                  Action: route53:ChangeResourceRecordSets
                  # A delimiter must be a literal, so these ARNs leave the partition open.
                  Resource: !If
                    - HasZoneIds
                    - !Split
                      - ","
                      - !Sub
                        - arn:*:route53:::hostedzone/${Ids}
                        - Ids: !Join [",arn:*:route53:::hostedzone/", !Ref DnsZoneIds]
                    - !Sub arn:${AWS::Partition}:route53:::hostedzone/*
                - Effect: Allow
                  Action:
                    - ec2:CreateNetworkAclEntry
                    - ec2:CreateTags
                    - ec2:DeleteNetworkAcl
                    - ec2:DeleteNetworkAclEntry
                    - ec2:ReplaceNetworkAclEntry
                  Resource: !Sub arn:${AWS::Partition}:ec2:*:${AWS::AccountId}:network-acl/*
                - Effect: Allow
                  Action: ec2:CreateNetworkAcl
                  Resource:
                    - !Sub arn:${AWS::Partition}:ec2:*:${AWS::AccountId}:network-acl/*
                    - !Sub arn:${AWS::Partition}:ec2:*:${AWS::AccountId}:vpc/*
                - Effect: Allow
                  Action: ec2:ReplaceNetworkAclAssociation
                  Resource:
                    - !Sub arn:${AWS::Partition}:ec2:*:${AWS::AccountId}:network-acl/*
                    - !Sub arn:${AWS::Partition}:ec2:*:${AWS::AccountId}:subnet/*
                - Effect: Allow
                  Action:
                    - ec2:AuthorizeSecurityGroupEgress
                    - ec2:AuthorizeSecurityGroupIngress
                    - ec2:ModifySecurityGroupRules
                  Resource:
                    - !Sub arn:${AWS::Partition}:ec2:*:${AWS::AccountId}:security-group/*
                    - !Sub arn:${AWS::Partition}:ec2:*:${AWS::AccountId}:security-group-rule/*
                - Effect: Allow
                  Action:
                    - ec2:CreateSecurityGroup
                    - ec2:CreateTags
                    - ec2:DeleteSecurityGroup
                    - ec2:RevokeSecurityGroupEgress
                    - ec2:RevokeSecurityGroupIngress
                  Resource: !Sub arn:${AWS::Partition}:ec2:*:${AWS::AccountId}:security-group/*
                # A shared VPC or prefix list belongs to another account.
                - Effect: Allow
                  Action: ec2:CreateSecurityGroup
                  Resource: !Sub arn:${AWS::Partition}:ec2:*:*:vpc/*
                - Effect: Allow
                  Action: ec2:ModifySecurityGroupRules
                  Resource: !Sub arn:${AWS::Partition}:ec2:*:*:prefix-list/*
                - Effect: Allow
                  Action:
                    - rds:ModifyDBCluster
                    - rds:ModifyDBInstance
                  Resource:
                    - !Sub arn:${AWS::Partition}:rds:*:${AWS::AccountId}:cluster:*
                    - !Sub arn:${AWS::Partition}:rds:*:${AWS::AccountId}:db:*
                    # RDS also checks the groups that a database belongs to.
                    - !Sub arn:${AWS::Partition}:rds:*:${AWS::AccountId}:cluster-pg:*
                    - !Sub arn:${AWS::Partition}:rds:*:${AWS::AccountId}:og:*
                    - !Sub arn:${AWS::Partition}:rds:*:${AWS::AccountId}:pg:*
                    - !Sub arn:${AWS::Partition}:rds:*:${AWS::AccountId}:secgrp:*
                    - !Sub arn:${AWS::Partition}:rds:*:${AWS::AccountId}:subgrp:*
                - Effect: Allow
                  Action:
                    - rds:ModifyDBClusterParameterGroup
                    - rds:ModifyDBParameterGroup
                    - rds:ResetDBClusterParameterGroup
                    - rds:ResetDBParameterGroup
                  Resource:
                    - !Sub arn:${AWS::Partition}:rds:*:${AWS::AccountId}:cluster-pg:*
                    - !Sub arn:${AWS::Partition}:rds:*:${AWS::AccountId}:pg:*
                - Effect: Allow
                  Action:
                    - rds:ModifyDBClusterSnapshotAttribute
                    - rds:ModifyDBSnapshotAttribute
                  Resource:
                    - !Sub arn:${AWS::Partition}:rds:*:${AWS::AccountId}:cluster-snapshot:*
                    - !Sub arn:${AWS::Partition}:rds:*:${AWS::AccountId}:snapshot:*
                # To turn on Performance Insights.
                - Effect: Allow
                  Action: [kms:CreateGrant, kms:DescribeKey]
                  Resource: !Sub arn:${AWS::Partition}:kms:*:*:key/*
                  Condition:
                    StringLike: {kms:ViaService: rds.*}
                - !If
                  - HasMonitoringRole
                  - Effect: Allow
                    Action: iam:PassRole
                    Resource: !Sub arn:${AWS::Partition}:iam::${AWS::AccountId}:role/${RdsMonitoringRoleName}
                    Condition:
                      StringEquals:
                        iam:PassedToService: [monitoring.rds.amazonaws.com, rds.amazonaws.com]
                  - !Ref AWS::NoValue
          - !Ref AWS::NoValue
        - PolicyName: command-line
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              # `doctor` reads whom the role trusts.
              - Effect: Allow
                Action: iam:GetRole
                Resource: !Sub arn:${AWS::Partition}:iam::${AWS::AccountId}:role/${SpokeRoleName}
              - !If
                - MayWrite
                - Effect: Allow
                  Action:
                    - ec2:CreateTags
                    - ec2:DeleteTags
                    - rds:AddTagsToResource
                    - rds:RemoveTagsFromResource
                  Resource:
                    - !Sub arn:${AWS::Partition}:ec2:*:${AWS::AccountId}:instance/*
                    - !Sub arn:${AWS::Partition}:ec2:*:${AWS::AccountId}:network-acl/*
                    - !Sub arn:${AWS::Partition}:ec2:*:${AWS::AccountId}:security-group/*
                    - !Sub arn:${AWS::Partition}:rds:*:${AWS::AccountId}:cluster:*
                    - !Sub arn:${AWS::Partition}:rds:*:${AWS::AccountId}:db:*
                  # A DeleteTags that names no key removes every tag.
                  Condition:
                    ForAllValues:StringEquals: {aws:TagKeys: ["driftless:snooze-until"]}
                    "Null": {aws:TagKeys: "false"}
                - !Ref AWS::NoValue

  # ---- Forwarding --------------------------------------------------------------------------------

  # One for each region, so that no stack waits for another. The hub's bus admits it by its name.
  ForwardRole:
    Type: AWS::IAM::Role
    Condition: Forwards
    Properties:
      RoleName: !Sub ${SpokeRoleName}-events-${AWS::Region}
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {Service: events.amazonaws.com}
            Action: sts:AssumeRole
            Condition:
              ArnLike:
                aws:SourceArn: !Sub arn:${AWS::Partition}:events:${AWS::Region}:${AWS::AccountId}:rule/*
      Policies:
        - PolicyName: forward
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: events:PutEvents
                Resource: !Ref HubEventBusArn

  InstanceStateRule:
    Type: AWS::Events::Rule
    Condition: Forwards
    DependsOn: UndeliveredQueuePolicy
    Properties:
      Description: An instance started, stopped or ended.
      EventPattern:
        source: [aws.ec2]
        detail-type: [EC2 Instance State-change Notification]
        detail:
          state: [running, stopping, stopped, shutting-down, terminated]
      Targets:
        - Id: hub
          Arn: !Ref HubEventBusArn
          RoleArn: !GetAtt ForwardRole.Arn
          DeadLetterConfig: {Arn: !GetAtt UndeliveredQueue.Arn}

  SpotWarningRule:
    Type: AWS::Events::Rule
    Condition: Forwards
    DependsOn: UndeliveredQueuePolicy
    Properties:
      Description: Spot is about to interrupt an instance.
      EventPattern:
        source: [aws.ec2]
        detail-type: [EC2 Spot Instance Interruption Warning]
      Targets:
        - Id: hub
          Arn: !Ref HubEventBusArn
          RoleArn: !GetAtt ForwardRole.Arn
          DeadLetterConfig: {Arn: !GetAtt UndeliveredQueue.Arn}

  MemberLifecycleRule:
    Type: AWS::Events::Rule
    Condition: Forwards
    DependsOn: UndeliveredQueuePolicy
    Properties:
      Description: An instance entered or left the service of an Auto Scaling group.
      EventPattern:
        source: [aws.autoscaling]
        detail-type:
          - EC2 Instance Launch Successful
          - EC2 Instance Terminate Successful
          - EC2 Instance-launch Lifecycle Action
          - EC2 Instance-terminate Lifecycle Action
      Targets:
        - Id: hub
          Arn: !Ref HubEventBusArn
          RoleArn: !GetAtt ForwardRole.Arn
          DeadLetterConfig: {Arn: !GetAtt UndeliveredQueue.Arn}

  MemberCallRule:
    Type: AWS::Events::Rule
    Condition: Forwards
    DependsOn: UndeliveredQueuePolicy
    Properties:
      Description: A call put an instance into or out of the service of an Auto Scaling group.
      EventPattern:
        source: [aws.autoscaling]
        detail-type: [AWS API Call via CloudTrail]
        detail:
          eventName:
            - AttachInstances
            - DetachInstances
            - EnterStandby
            - ExitStandby
            - TerminateInstanceInAutoScalingGroup
          errorCode: [{exists: false}]
      Targets:
        - Id: hub
          Arn: !Ref HubEventBusArn
          RoleArn: !GetAtt ForwardRole.Arn
          DeadLetterConfig: {Arn: !GetAtt UndeliveredQueue.Arn}

  TagChangeRule:
    Type: AWS::Events::Rule
    Condition: Forwards
    DependsOn: UndeliveredQueuePolicy
    Properties:
      Description: The tags of a resource of a governed type changed.
      EventPattern:
        source: [aws.tag]
        detail-type: [Tag Change on Resource]
        detail:
          service: [ec2, rds]
          resource-type: [instance, network-acl, security-group, db, cluster]
      Targets:
        - Id: hub
          Arn: !Ref HubEventBusArn
          RoleArn: !GetAtt ForwardRole.Arn
          DeadLetterConfig: {Arn: !GetAtt UndeliveredQueue.Arn}

  SubnetNameRule:
    Type: AWS::Events::Rule
    Condition: Forwards
    DependsOn: UndeliveredQueuePolicy
    Properties:
      Description: The Name tag of a subnet changed.
      EventPattern:
        source: [aws.tag]
        detail-type: [Tag Change on Resource]
        detail:
          service: [ec2]
          resource-type: [subnet]
          changed-tag-keys: [Name]
      Targets:
        - Id: hub
          Arn: !Ref HubEventBusArn
          RoleArn: !GetAtt ForwardRole.Arn
          DeadLetterConfig: {Arn: !GetAtt UndeliveredQueue.Arn}

  TagCallRule:
    Type: AWS::Events::Rule
    Condition: Forwards
    DependsOn: UndeliveredQueuePolicy
    Properties:
      Description: A call tagged or untagged an instance, a network ACL or a security group.
      EventPattern:
        source: [aws.ec2]
        detail-type: [AWS API Call via CloudTrail]
        detail:
          eventName: [CreateTags, DeleteTags]
          errorCode: [{exists: false}]
          requestParameters:
            resourcesSet:
              items:
                resourceId: [{prefix: i-}, {prefix: acl-}, {prefix: sg-}]
      Targets:
        - Id: hub
          Arn: !Ref HubEventBusArn
          RoleArn: !GetAtt ForwardRole.Arn
          DeadLetterConfig: {Arn: !GetAtt UndeliveredQueue.Arn}

  Ec2CallRule:
    Type: AWS::Events::Rule
    Condition: Forwards
    DependsOn: UndeliveredQueuePolicy
    Properties:
      Description: A call changed an address, a VPC, a subnet, a network ACL or a security group.
      EventPattern:
        source: [aws.ec2]
        detail-type: [AWS API Call via CloudTrail]
        detail:
          eventName:
            - AssignIpv6Addresses
            - AssociateAddress
            - AuthorizeSecurityGroupEgress
            - AuthorizeSecurityGroupIngress
            - CreateDefaultSubnet
            - CreateDefaultVpc
            - CreateNetworkAcl
            - CreateNetworkAclEntry
            - CreateSecurityGroup
            - CreateSubnet
            - CreateVpc
            - DeleteNetworkAcl
            - DeleteNetworkAclEntry
            - DeleteSecurityGroup
            - DisassociateAddress
            - ModifyManagedPrefixList
            - ModifyPrivateDnsNameOptions
            - ModifySecurityGroupRules
            - ReplaceNetworkAclAssociation
            - ReplaceNetworkAclEntry
            - RestoreManagedPrefixListVersion
            - RevokeSecurityGroupEgress
            - RevokeSecurityGroupIngress
            - UnassignIpv6Addresses
            - UpdateSecurityGroupRuleDescriptionsEgress
            - UpdateSecurityGroupRuleDescriptionsIngress
          errorCode: [{exists: false}]
      Targets:
        - Id: hub
          Arn: !Ref HubEventBusArn
          RoleArn: !GetAtt ForwardRole.Arn
          DeadLetterConfig: {Arn: !GetAtt UndeliveredQueue.Arn}

  ZoneCallRule:
    Type: AWS::Events::Rule
    Condition: Forwards
    DependsOn: UndeliveredQueuePolicy
    Properties:
      Description: A call changed a hosted zone or its records.
      EventPattern:
        source: [aws.route53]
        detail-type: [AWS API Call via CloudTrail]
        detail:
          eventName: [AssociateVPCWithHostedZone, ChangeResourceRecordSets, CreateHostedZone]
          errorCode: [{exists: false}]
      Targets:
        - Id: hub
          Arn: !Ref HubEventBusArn
          RoleArn: !GetAtt ForwardRole.Arn
          DeadLetterConfig: {Arn: !GetAtt UndeliveredQueue.Arn}

  DatabaseEventRule:
    Type: AWS::Events::Rule
    Condition: Forwards
    DependsOn: UndeliveredQueuePolicy
    Properties:
      Description: RDS reported on an instance or a cluster.
      EventPattern:
        source: [aws.rds]
        detail-type: [RDS DB Instance Event, RDS DB Cluster Event]
      Targets:
        - Id: hub
          Arn: !Ref HubEventBusArn
          RoleArn: !GetAtt ForwardRole.Arn
          DeadLetterConfig: {Arn: !GetAtt UndeliveredQueue.Arn}

  DatabaseCallRule:
    Type: AWS::Events::Rule
    Condition: Forwards
    DependsOn: UndeliveredQueuePolicy
    Properties:
      Description: A call created, changed, started or tagged a database.
      EventPattern:
        source: [aws.rds]
        detail-type: [AWS API Call via CloudTrail]
        detail:
          eventName:
            - AddTagsToResource
            - CreateDBCluster
            - CreateDBInstance
            - CreateDBInstanceReadReplica
            - ModifyDBCluster
            - ModifyDBClusterParameterGroup
            - ModifyDBClusterSnapshotAttribute
            - ModifyDBInstance
            - ModifyDBParameterGroup
            - ModifyDBSnapshotAttribute
            - PromoteReadReplica
            - PromoteReadReplicaDBCluster
            - RemoveTagsFromResource
            - ResetDBClusterParameterGroup
            - ResetDBParameterGroup
            - RestoreDBClusterFromS3
            - RestoreDBClusterFromSnapshot
            - RestoreDBClusterToPointInTime
            - RestoreDBInstanceFromDBSnapshot
            - RestoreDBInstanceFromS3
            - RestoreDBInstanceToPointInTime
            - StartDBCluster
            - StartDBInstance
          errorCode: [{exists: false}]
      Targets:
        - Id: hub
          Arn: !Ref HubEventBusArn
          RoleArn: !GetAtt ForwardRole.Arn
          DeadLetterConfig: {Arn: !GetAtt UndeliveredQueue.Arn}

  UndeliveredQueue:
    Type: AWS::SQS::Queue
    Condition: Forwards
    Properties:
      SqsManagedSseEnabled: true
      MessageRetentionPeriod: 1209600 # 14 days, the most that SQS allows

  UndeliveredQueuePolicy:
    Type: AWS::SQS::QueuePolicy
    Condition: Forwards
    Properties:
      Queues: [!Ref UndeliveredQueue]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {Service: events.amazonaws.com}
            Action: sqs:SendMessage
            Resource: !GetAtt UndeliveredQueue.Arn
            Condition:
              ArnLike:
                aws:SourceArn: !Sub arn:${AWS::Partition}:events:${AWS::Region}:${AWS::AccountId}:rule/*

Outputs:
  SpokeRoleArn:
    Condition: HoldsRole
    Value: !GetAtt SpokeRole.Arn
  UndeliveredQueueUrl:
    Condition: Forwards
    Value: !Ref UndeliveredQueue
