\getenv password SERVICE_PASSWORD
CREATE ROLE pgask LOGIN PASSWORD :'password';
