resource "aws_security_group" "inline" {
  name   = "inline"
  vpc_id = aws_vpc.main.id
  ingress {
    protocol    = "tcp"
    from_port   = 443
    to_port     = 443
    cidr_blocks = ["0.0.0.0/0"]
    description = "web"
  }
  ingress {
    protocol    = "tcp"
    from_port   = 22
    to_port     = 22
    cidr_blocks = [var.admin_cidr, "192.168.0.0/24"]
  }
  egress {
    protocol    = "-1"
    from_port   = 0
    to_port     = 0
    cidr_blocks = ["0.0.0.0/0"]
  }
}

resource "aws_security_group" "dynamic" {
  name_prefix = "dynamic-"
  vpc_id      = aws_vpc.main.id
  dynamic "ingress" {
    for_each = [22, 8443]
    content {
      protocol    = "tcp"
      from_port   = ingress.value
      to_port     = ingress.value
      cidr_blocks = [var.admin_cidr]
    }
  }
}

resource "aws_security_group" "tolerant" {
  name   = "tolerant"
  vpc_id = aws_vpc.main.id
  ingress {
    protocol    = "tcp"
    from_port   = "8080"
    to_port     = "8080"
    cidr_blocks = ["10.0.0.0/16"]
  }
  lifecycle {
    ignore_changes = [ingress]
  }
}

resource "aws_security_group" "classic" {
  name   = "classic"
  vpc_id = aws_vpc.main.id
}

resource "aws_security_group_rule" "ssh" {
  type              = "ingress"
  security_group_id = aws_security_group.classic.id
  protocol          = "tcp"
  from_port         = 22
  to_port           = 22
  cidr_blocks       = [var.admin_cidr]
}

resource "aws_security_group_rule" "postgres" {
  type                     = "ingress"
  security_group_id        = aws_security_group.classic.id
  protocol                 = "tcp"
  from_port                = 5432
  to_port                  = 5432
  source_security_group_id = aws_security_group.inline.id
}

resource "aws_security_group" "vpn" {
  name   = "vpn"
  vpc_id = aws_vpc.main.id
}

# Its address is unknown until the first apply.
resource "aws_vpc_security_group_ingress_rule" "vpn" {
  security_group_id = aws_security_group.vpn.id
  ip_protocol       = "tcp"
  from_port         = 22
  to_port           = 22
  cidr_ipv4         = "${aws_eip.vpn.public_ip}/32"
}

resource "aws_security_group" "worker" {
  count  = 2
  name   = "worker-${count.index}"
  vpc_id = aws_vpc.main.id
}

resource "aws_vpc_security_group_ingress_rule" "worker" {
  count             = 2
  security_group_id = aws_security_group.worker[count.index].id
  ip_protocol       = "tcp"
  from_port         = 22
  to_port           = 22
  cidr_ipv4         = count.index == 1 ? var.admin_cidr : "10.8.0.0/16"
}

resource "aws_vpc_security_group_egress_rule" "worker" {
  security_group_id = aws_security_group.worker[0].id
  ip_protocol       = "-1"
  cidr_ipv4         = "10.0.0.0/8"
}

module "service" {
  source   = "./service"
  for_each = { api = { ssh = 22, http = 80 }, web = { http = 80 } }
  name     = each.key
  vpc_id   = aws_vpc.main.id
  ports    = each.value
  cidr     = var.admin_cidr
}

module "access" {
  source   = "./access"
  group_id = module.service["web"].group_id
  cidr     = var.admin_cidr
}

resource "aws_default_security_group" "default" {
  vpc_id = aws_vpc.main.id
  ingress {
    protocol    = "tcp"
    from_port   = 22
    to_port     = 22
    cidr_blocks = [var.admin_cidr]
  }
}
