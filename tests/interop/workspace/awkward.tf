# What a plan shows only in part. These are planned, and never applied.

variable "awkward" { default = 0 }

variable "partner_cidr" {
  default   = "198.51.100.77/32"
  sensitive = true
}

resource "aws_eip" "new" {
  count = var.awkward
}

resource "aws_security_group" "unknown_blocks" {
  count  = var.awkward
  name   = "unknown-blocks"
  vpc_id = aws_vpc.main.id
  dynamic "ingress" {
    for_each = split(",", aws_eip.new[0].public_ip)
    content {
      protocol    = "tcp"
      from_port   = 22
      to_port     = 22
      cidr_blocks = ["${ingress.value}/32"]
    }
  }
}

resource "aws_security_group" "unknown_parts" {
  count  = var.awkward
  name   = "unknown-parts"
  vpc_id = aws_vpc.main.id
  tags   = { owner = aws_eip.new[0].id }
  ingress {
    protocol        = "tcp"
    from_port       = 5432
    to_port         = 5432
    security_groups = [aws_security_group.unknown_blocks[0].id]
  }
  ingress {
    protocol    = "tcp"
    from_port   = 22
    to_port     = 22
    cidr_blocks = ["${aws_eip.new[0].public_ip}/32"]
  }
  ingress {
    protocol    = "tcp"
    from_port   = 3389
    to_port     = 3389
    cidr_blocks = ["0.0.0.0/0"]
  }
}

resource "aws_security_group_rule" "elsewhere" {
  count             = var.awkward
  type              = "ingress"
  security_group_id = "sg-0123456789abcdef0"
  protocol          = "tcp"
  from_port         = 22
  to_port           = 22
  cidr_blocks       = ["0.0.0.0/0"]
}

resource "aws_vpc_security_group_ingress_rule" "secret" {
  count             = var.awkward
  security_group_id = aws_security_group.vpn.id
  ip_protocol       = "tcp"
  from_port         = 3389
  to_port           = 3389
  cidr_ipv4         = var.partner_cidr
}

resource "aws_ec2_managed_prefix_list" "anyone" {
  count          = var.awkward
  name           = "anyone"
  address_family = "IPv4"
  max_entries    = 1
  entry {
    cidr = "0.0.0.0/0"
  }
}

resource "aws_vpc_security_group_ingress_rule" "listed" {
  count             = var.awkward
  security_group_id = aws_security_group.worker[0].id
  ip_protocol       = "tcp"
  from_port         = 22
  to_port           = 22
  prefix_list_id    = aws_ec2_managed_prefix_list.anyone[0].id
}
