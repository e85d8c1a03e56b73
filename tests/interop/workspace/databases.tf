resource "aws_db_subnet_group" "main" {
  name       = "main"
  subnet_ids = aws_subnet.private[*].id
}

# It leaves `deletion_protection` out, so an apply turns that off.
resource "aws_db_instance" "orders" {
  identifier              = "orders"
  engine                  = "postgres"
  instance_class          = "db.t3.micro"
  allocated_storage       = 20
  username                = "orders"
  password                = "not-for-any-output-1"
  db_subnet_group_name    = aws_db_subnet_group.main.name
  vpc_security_group_ids  = [aws_security_group.classic.id]
  backup_retention_period = 7
  publicly_accessible     = var.is_public
  skip_final_snapshot     = true
}

# In another region, because moto gives all instances one resource id, which the provider reads by.
resource "aws_rds_cluster" "ledger" {
  region                  = "eu-west-1"
  cluster_identifier      = "ledger"
  engine                  = "aurora-postgresql"
  master_username         = "ledger"
  master_password         = "not-for-any-output-2"
  backup_retention_period = var.is_public ? 1 : 7
  skip_final_snapshot     = true
  lifecycle {
    # moto makes one up.
    ignore_changes = [scaling_configuration]
  }
}

resource "aws_rds_cluster_instance" "ledger" {
  count               = 2
  region              = "eu-west-1"
  identifier          = "ledger-${count.index}"
  cluster_identifier  = aws_rds_cluster.ledger.id
  engine              = aws_rds_cluster.ledger.engine
  instance_class      = "db.r6g.large"
  publicly_accessible = var.is_public && count.index == 1
}
