static const int from_import = 20;
