# One of each shape that `driftless check` reads. `admin_cidr` reaches port 22 in every one of them.

terraform {
  required_providers {
    aws = { source = "registry.terraform.io/hashicorp/aws" }
  }
}

variable "region" { default = "us-east-1" }
variable "admin_cidr" { default = "10.9.0.0/16" }
variable "www" { default = "192.0.2.10" }
variable "is_public" { default = false }

provider "aws" {
  region                  = var.region
  skip_metadata_api_check = true
  default_tags {
    tags = { env = "prod" }
  }
}

resource "aws_vpc" "main" {
  cidr_block = "10.0.0.0/16"
  tags       = { Name = "main" }
}

resource "aws_subnet" "private" {
  count             = 2
  vpc_id            = aws_vpc.main.id
  cidr_block        = "10.0.${count.index}.0/24"
  availability_zone = "${var.region}${["a", "b"][count.index]}"
  tags              = { Name = "private-${count.index}" }
}

resource "aws_eip" "vpn" {}
