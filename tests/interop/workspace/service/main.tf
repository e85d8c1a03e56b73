terraform {
  required_providers {
    aws = { source = "registry.terraform.io/hashicorp/aws" }
  }
}

variable "name" {}
variable "vpc_id" {}
variable "ports" {}
variable "cidr" {}

# A plan leaves locals out.
locals {
  group_id = aws_security_group.this.id
}

resource "aws_security_group" "this" {
  name   = var.name
  vpc_id = var.vpc_id
  tags   = { service = var.name }
}

resource "aws_vpc_security_group_ingress_rule" "port" {
  for_each          = var.ports
  security_group_id = local.group_id
  ip_protocol       = "tcp"
  from_port         = each.value
  to_port           = each.value
  cidr_ipv4         = var.cidr
}

output "group_id" {
  value = aws_security_group.this.id
}
